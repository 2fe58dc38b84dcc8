"""Where the model is and which key opens it, the same for a consultation and for the doctor.

Both are always spelt out, or the providers' libraries would look for them in the environment.
"""

from understudy.api.settings import ModelEndpoint


def base_url(endpoint: ModelEndpoint) -> str:
    """As the provider's library takes it: Anthropic's adds /v1 by itself."""
    given = (endpoint.base_url or "").strip().rstrip("/")
    if endpoint.provider == "anthropic":
        return given.removesuffix("/v1") or "https://api.anthropic.com"
    return given or "https://api.openai.com/v1"


def api_key(endpoint: ModelEndpoint) -> str:
    return (endpoint.api_key.get_secret_value().strip() if endpoint.api_key else "") or "none"
