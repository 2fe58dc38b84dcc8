"""Everything that is known of one failure when its cause is sought."""

from collections.abc import Mapping
from dataclasses import dataclass

from understudy.api.incident import IncidentStatus
from understudy.api.policy import Rules
from understudy.diagnose.scrub import Scrubber, mask_row_values
from understudy.workloads.ledger import Ledger
from understudy.workloads.secrets import Secrets
from understudy.workloads.template import Template
from understudy.workloads.workload import Workload


@dataclass(frozen=True)
class Case:
    workload: Workload
    rules: Rules
    ledger: Ledger
    type: str  # the incident's
    status: IncidentStatus  # with the class, the excerpt and the failed run
    secrets: Secrets
    scrubber: Scrubber
    log: str = ""  # scrubbed, and read only for the model: the rules go by the excerpt
    failed_template: Template | None = None  # what the failed Job ran, while that Job is known

    @property
    def images(self) -> Mapping[str, str]:
        """Those that the failed run's pod resolved."""
        return self.status.run.images if self.status.run else {}

    def fit_to_share(self, text: str) -> str:
        """For text from a log, on its way to the model, and for the model's text, on its way back."""
        text = self.scrubber.text(text)
        return text if self.rules.share_values else mask_row_values(text)
