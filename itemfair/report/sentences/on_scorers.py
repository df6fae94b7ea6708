"""The findings of an audit of AI scorers."""

from math import isnan

from itemfair.data.names import count
from itemfair.findings import FAIR, SLIGHT, UNKNOWN, UNTESTED, Finding
from itemfair.report.page import number
from itemfair.report.vocabulary import Words
from itemfair.report.wording import interval, names

_DECISIONS = {
    "do not use before review": "{scorer} should not be used until it is reviewed: it shows bias by {by}.",
    "not tested": "{scorer} could not be tested by {by}, so this audit says nothing about fairness.",
    "agrees too little": "{scorer} should not be used on its own: its agreement with the human scores is below the "
    "customary thresholds. No bias by {by} goes to review{but}.",
    "not yet cleared": "{scorer} cannot be cleared yet: no bias by {by} goes to review{but}.",
    "can be used": "{scorer} can be used, as far as this audit goes: any bias by {by} is negligible, and it agrees "
    "well enough with the human scores.",
}
_REASONS = {
    "these data cannot tell": "a single human score cannot rule bias out",
    UNKNOWN: "there is too little data to show that it is fair",
    UNTESTED: "some tests could not be made",
}
_THRESHOLDS = {
    "kappa": "kappa",
    "r": "the correlation",
    "smd": "the difference in means",
    "drop": "the drop from the humans' own agreement",
}


def _decision(finding: Finding, words: Words) -> str:
    name = finding.figures.get("scorer")
    return _DECISIONS[finding["decision"]].format(
        scorer=f"Scorer {name}" if name else "The AI scorer",
        by=names(finding["by"]),
        but=f", but {names(map(_REASONS.get, finding['reasons']))}" if finding["reasons"] else "",
    )


def _verdicts(finding: Finding, words: Words) -> str:
    counts = finding["counts"]
    if set(counts) == {UNTESTED}:
        return "No item could be tested for scoring bias."
    return (
        f"Verdicts on {count(sum(counts.values()), 'item')}: {names(f'{name} ({n:,})' for name, n in counts.items())}."
    )


def _subject(finding: Finding, noun: str) -> str:
    if finding.figures.get("total_of"):
        return f"On the total of {count(finding['total_of'], 'item')} the {noun}"
    return f"On {finding.items[0]} the {noun}" if finding.items else f"The {noun}"


def _bias(finding: Finding, words: Words) -> str:
    bias, lower, upper, ci_prob = (finding[name] for name in ("bias", "lower", "upper", "ci_prob"))
    low, high, focal = finding["range_low"], finding["range_high"], finding.groups[0]
    wide = high - low > finding["se"]
    if finding["flagged"]:
        least, most = sorted([abs(low), abs(high)])
        size = f"{least:.3f} to {most:.3f}" if wide else f"{abs(bias):.3f}"
        ends = interval(*((lower, upper) if bias > 0 else (-upper, -lower)), ci_prob, ".3f")
        slight = " That is negligible." if finding["verdict"] == SLIGHT else ""
        return (
            f"{_subject(finding, 'AI')} favours {finding.groups[bias < 0]} by {size} points ({ends}), or about "
            f"{abs(finding['size']):.2f} SD, for equally good work.{slight}"
        )
    ends = interval(lower, upper, ci_prob, "+.3f")
    if wide:
        text = (
            f"{_subject(finding, 'bias')} for {focal} lies between {number(low, '+.3f')} and {number(high, '+.3f')} "
            f"points, depending on how reliable the human scores are ({ends})."
        )
    else:
        why = ", allowing for the number of tests" if lower * upper > 0 else ""
        text = f"{_subject(finding, 'bias')} for {focal} is {number(bias, '+.3f')} points ({ends}): no flag{why}."
    cleared = "That is negligible." if finding["total_of"] else "It is shown to be fair."
    return f"{text} {cleared}" if finding["verdict"] == FAIR else text


def _spread(finding: Finding, words: Words) -> str:
    worse, other = finding.groups[:: 1 if finding["size"] > 0 else -1]
    what = {
        "noise": f"is noisier for {worse} than for {other}",
        "shrinkage": f"pulls the scores of {worse} towards their mean more than those of {other}",
    }
    slight = " That is negligible." if finding["verdict"] == SLIGHT else ""
    size = f"{abs(finding['size']):.2f} SD"
    return f"{_subject(finding, 'AI')} {what[finding['aspect']]}, by about {size} an answer.{slight}"


def _moves(finding: Finding, words: Words) -> str:
    focal, reference, gap = (number(finding[f"{name}_moved"], "+.2f") for name in ("focal", "reference", "gap"))
    return (
        f"Changing to the AI moves the mean {'total' if finding['total'] else 'score'} of {finding.groups[0]} by "
        f"{focal} points and that of {finding.groups[1]} by {reference}, and so the gap by {gap}. A scorer that is "
        "blind to group can do that too, by pulling all scores towards the middle."
    )


def _agreement(finding: Finding, words: Words) -> str:
    means = finding["means"]
    text = f"{'Mean kappa' if finding['several'] else 'Kappa'} with the human scores is {means['kappa']:.2f}"
    if not isnan(means["human_kappa"]):
        text += f", against {means['human_kappa']:.2f} between two humans"
    if not isnan(means["prmse"]):
        text += f"; the AI accounts for {number(means['prmse'], '.0%')} of the variance in true scores (PRMSE)"
    everyone, groups = (names(map(_THRESHOLDS.get, finding[name])) for name in ("missed", "missed_in_groups"))
    if not (everyone or groups):
        return f"{text}. Agreement meets the customary thresholds."
    missed = [*[f"for {everyone}"] * bool(everyone), *[f"within a group for {groups}"] * bool(groups)]
    excuse = " A second human does no better." if everyone and finding["enough"] else ""
    return f"{text}. Agreement misses the customary threshold {', and '.join(missed)}{_on(finding)}.{excuse}"


def _on(finding: Finding) -> str:
    return f", on {names(finding.items)}" if finding.items else ""


SENTENCES = {
    "scorer_decision": _decision,
    "scorer_verdicts": _verdicts,
    "scorer_bias": _bias,
    "scorer_spread": _spread,
    "scorer_needs_second": "These data cannot tell bias from noise in the human scores. To settle it, have a second "
    "rater score about {answers:,} people's answers again, drawn at random from the two groups.",
    "scorer_moves_means": _moves,
    "scorer_agreement": _agreement,
    "scorer_untested": lambda f, _: f"No test of {f['test']} for {f.groups[0]}{_on(f)}: {f['reason']}.",
    "scorer_less_biased": lambda f, _: (
        f"By {f['by']}, {f['ahead']} is less biased than {f['behind']} for {f['focal']}{_on(f)}."
    ),
    "scorers_alike": "No scorer is shown to be less biased than another.",
}
