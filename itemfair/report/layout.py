"""Findings in the order that a reader needs them, as blocks for a page or as text for the console."""

from collections.abc import Iterable

from itemfair.findings import Finding
from itemfair.report.page import Block, Bullets, Text
from itemfair.report.sentences import say
from itemfair.report.wording import Words

_MOST_ALIKE = 3


def arrange(findings: Iterable[Finding], words: Words) -> list[Block]:
    """The headline, the cautions, the results (under a heading for each comparison, if several), then the notes."""
    said = [(finding, say(finding, words)) for finding in findings]
    results: dict[tuple[str, ...], list[str]] = {}
    for finding, text in said:
        if finding.severity == "result":
            results.setdefault(finding.groups, []).append(text)

    def paragraphs(severity: str, style: str) -> list[Block]:
        kinds: dict[str, list[str]] = {}
        for text, kind in {text: each.kind for each, text in said if each.severity == severity}.items():
            kinds.setdefault(kind, []).append(text)
        for texts in kinds.values():
            if len(texts) > _MOST_ALIKE + 1:
                texts[_MOST_ALIKE - 1 :] = [
                    f"{texts[_MOST_ALIKE - 1]} There are {len(texts) - _MOST_ALIKE} more like it."
                ]
        return [Text(text, style) for texts in kinds.values() for text in texts]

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
            lines += [""] if block.style == "small" and lines[-1:] and lines[-1].startswith("- ") else []
            lines.append({"caution": "CAUTION. ", "heading": "\n"}.get(block.style, "") + block.text)
        elif isinstance(block, Bullets):
            lines += [f"- {line}" for line in block.lines]
    return "\n".join(lines).replace("\N{MINUS SIGN}", "-").replace("CAUTION. NOT CONVERGED", "NOT CONVERGED")
