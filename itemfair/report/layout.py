"""Findings in the order that a reader needs them, as blocks for a page or as text for the console."""

from collections.abc import Iterable

from itemfair.findings import Finding
from itemfair.report.page import Block, Bullets, Text
from itemfair.report.sentences import say
from itemfair.report.wording import Words


def arrange(findings: Iterable[Finding], words: Words) -> list[Block]:
    """The headline, the cautions, the results (under a heading for each comparison, if several), then the notes."""
    said = [(finding, say(finding, words)) for finding in findings]
    results: dict[tuple[str, ...], list[str]] = {}
    for finding, text in said:
        if finding.severity == "result":
            results.setdefault(finding.groups, []).append(text)

    def paragraphs(severity: str, style: str) -> list[Block]:
        return [Text(text, style) for text in dict.fromkeys(text for each, text in said if each.severity == severity)]

    blocks = paragraphs("headline", "lead") + paragraphs("caution", "caution")
    general = results.pop((), [])
    if len(results) == 1:
        general = results.popitem()[1] + general
    blocks += [Bullets(general)] if general else []
    for groups, lines in results.items():
        blocks += [Text(" against ".join(map(words.group, groups)), "heading"), Bullets(lines)]
    return blocks + paragraphs("note", "small")


def as_text(findings: Iterable[Finding], words: Words) -> str:
    lines: list[str] = []
    for block in arrange(findings, words):
        if isinstance(block, Text):
            lines.append({"caution": "CAUTION. ", "heading": "\n"}.get(block.style, "") + block.text)
        elif isinstance(block, Bullets):
            lines += [f"- {line}" for line in block.lines]
    return "\n".join(lines).replace("\N{MINUS SIGN}", "-").replace("CAUTION. NOT CONVERGED", "NOT CONVERGED")
