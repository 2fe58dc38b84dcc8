"""The JSON webhook, signed as https://www.standardwebhooks.com specifies, so that its libraries can verify it."""

import base64
import hmac
import time

import orjson

from understudy.api.settings import Receiver
from understudy.notify.channel import MessageChannel
from understudy.notify.endpoint import Undelivered
from understudy.notify.message import Message
from understudy.workloads.world import World

_ENCODED = "whsec_"


def signature(key: str, message_id: str, sent_at: int, body: bytes) -> str:
    # The libraries take a key with or without its padding, and a surplus is harmless.
    secret = base64.b64decode(key.removeprefix(_ENCODED) + "==") if key.startswith(_ENCODED) else key.encode()
    digest = hmac.digest(secret, f"{message_id}.{sent_at}.".encode() + body, "sha256")
    return "v1," + base64.b64encode(digest).decode()


class Webhook(MessageChannel):
    def __init__(self, name: str, receiver: Receiver, world: World) -> None:
        super().__init__(name, receiver, world)
        self._key = receiver.signing_key.get_secret_value().strip() if receiver.signing_key else ""

    async def deliver(self, message: Message) -> None:
        body, sent_at = orjson.dumps(message.to_json()), int(time.time())
        headers = {"webhook-id": message.id, "webhook-timestamp": str(sent_at)}
        if self._key:
            try:
                headers["webhook-signature"] = signature(self._key, message.id, sent_at, body)
            except ValueError:
                raise Undelivered(f"its signing key starts with {_ENCODED}, but the rest is not base64") from None
        await self.endpoint.call(self.endpoint.url, body, headers)


CHANNEL = Webhook
