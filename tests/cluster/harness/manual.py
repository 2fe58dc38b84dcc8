"""The manual's pages, and the blocks of code in them."""

from dataclasses import dataclass

from markdown_it import MarkdownIt

from hack.cluster.layout import CHECKOUT

PAGES = ["README.md", *sorted(f"docs/{path.name}" for path in (CHECKOUT / "docs").glob("*.md"))]
SHELLS = ("sh", "console")

# By page and opening words. Their syntax is still checked, and their make targets.
NOT_RUN = {
    ("README.md", "make demo"): "`make test` is this very run. The demo has a test of its own.",
    ("docs/install.md", "docker build"): "There is no Docker or registry. test_packaging.py installs the package.",
    ("docs/gauntlet.md", "make gauntlet"): "It takes minutes on an idle machine.",
    ("docs/performance.md", "make bench"): "It takes 25 minutes on an idle machine.",
    ("docs/cli.md", "NAME  "): "It is a sample of output.",
    ("docs/architecture.md", "flowchart"): "It is a diagram.",
}


@dataclass(frozen=True)
class Block:
    page: str
    heading: str
    language: str
    text: str

    def __str__(self):
        return f"{self.page}: {self.heading}"

    @property
    def excuse(self):
        """Its key in NOT_RUN, if it has one."""
        return next((key for key in NOT_RUN if key[0] == self.page and self.text.startswith(key[1])), None)

    @property
    def script(self):
        if self.language == "console":
            return "\n".join(line.removeprefix("$ ") for line in self.text.splitlines() if line.startswith("$ "))
        return self.text

    @property
    def output(self):
        """What a console block says that its commands print."""
        lines = self.text.splitlines() if self.language == "console" else []
        return [line for line in lines if not line.startswith("$ ")]


def tokens_of(page):
    return MarkdownIt().parse((CHECKOUT / page).read_text())


def _blocks_of(page):
    heading, tokens = "", tokens_of(page)
    for index, token in enumerate(tokens):
        if token.type == "heading_open":
            heading = tokens[index + 1].content
        elif token.type in ("fence", "code_block"):
            yield Block(page, heading, token.info, token.content)


BLOCKS = [block for page in PAGES for block in _blocks_of(page)]


def blocks(*languages, page=None):
    """Those that the tests must run."""
    return [each for each in BLOCKS if each.language in languages and page in (None, each.page) and not each.excuse]
