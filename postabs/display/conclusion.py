"""What a run shows, in plain sentences that claim no more than the numbers do."""

import math
from dataclasses import dataclass

from postabs.display.findings import Findings, Lead, Leads
from postabs.evaluation.intervals import FEWEST_GROUPS
from postabs.experiment.answers import READER


@dataclass(frozen=True)
class Conclusion:
    """A verdict, and the figures behind it.

    Attributes:
        verdict: One sentence: which method leads, and whether by more than noise.
        reasons: Short paragraphs.
    """

    verdict: str
    reasons: list[str]


def conclude(findings: Findings) -> Conclusion:
    """Rank the automatic methods by total improvement, and weigh the lead."""
    if not findings.result.methods:
        return Conclusion("No method was run, so only the reader is measured.", [])
    if not findings.automatic:
        verdict = (
            "No automatic method was run. The gains of a perfect simulated person are "
            "an upper bound, so no method is named as the best."
        )
        return Conclusion(verdict, [])

    best = _highest(findings.leads, findings.automatic)
    others = [name for name in findings.automatic if name != best]
    reasons = [
        _more_answers(findings, best),
        _total(findings, best, others),
        _matched(findings, best, others),
    ]
    return Conclusion(_verdict(findings, best, others), reasons)


def _highest(leads: Leads, names: list[str]) -> str:
    return max(names, key=lambda name: leads[name][READER].points)


def _closest(leads: dict[str, Lead], rivals: list[str]) -> str:
    """The rival over which a lead is least sure; with no interval, least large."""
    if math.isnan(leads[READER].low):
        return min(rivals, key=lambda rival: leads[rival].points)
    return min(rivals, key=lambda rival: leads[rival].low)


def _is_ahead(lead: Lead) -> bool:
    """Whether it is above 0 as it is printed."""
    return round(lead.points, 1) > 0


def _verdict(findings: Findings, best: str, others: list[str]) -> str:
    """A win must be clear of every rival, with and without the confidences' scale.

    Asking that of each rival is what allows for having picked the highest of several.
    """
    leads = findings.leads[best]
    matched = findings.matched_leads[best]
    if not _is_ahead(leads[READER]):
        return "No method is ahead of the reader in total improvement here."

    tied = [name for name in others if not _is_ahead(leads[name])]
    if tied:
        opening = f"{best} ties with {' and '.join(tied)} for the lead"
    elif others:
        opening = f"{best} leads"
    else:
        opening = f"{best} is ahead of the reader"

    if findings.groups < FEWEST_GROUPS:
        return (
            f"{opening}, but telling a gain from noise takes {FEWEST_GROUPS} groups of "
            f"questions, and this run has {findings.groups}."
        )
    if not leads[READER].is_clear:
        return f"{opening}, but its gain over the reader may be noise."
    by_scale = "may come only from the scale of the confidences"
    if not matched[READER].is_clear:
        return f"{opening}, but its gain over the reader {by_scale}."
    if tied:
        return f"{opening}."
    if not others:
        return f"{opening} by more than noise."

    rival = _closest(leads, others)
    if not leads[rival].is_clear:
        return f"{opening}, but its lead over {rival} may be noise."
    rival = _closest(matched, others)
    if not matched[rival].is_clear:
        return f"{opening}, but its lead over {rival} {by_scale}."
    return f"{opening} the reader and every other automatic method by more than noise."


def _points(lead: Lead) -> str:
    points = f"{lead.points:z.1f} points"
    if math.isnan(lead.low):
        return points
    return f"{points} (95% interval {lead.low:z.1f} to {lead.high:z.1f})"


def _more_answers(findings: Findings, best: str) -> str:
    before = findings.answered[READER]
    after = findings.answered[best]
    if after > before:
        change = f"{after - before:,} more"
    elif after < before:
        change = f"{before - after:,} fewer"
    else:
        change = "no more"
    return (
        f"With at most {findings.risk:.0%} of the answers wrong, the reader can answer "
        f"{before:,} of these {len(findings.result.questions):,} questions. Followed "
        f"by {best}, it can answer {after:,}: {change}."
    )


def _total(findings: Findings, best: str, others: list[str]) -> str:
    leads = findings.leads[best]
    text = (
        f"The total improvement of {best}, which is the risk that it saves summed over "
        f"51 thresholds, is {_points(leads[READER])}."
    )
    if others:
        rival = _closest(leads, others)
        text += (
            f" Its lead over {rival} is {_points(leads[rival])}. Luck tends to flatter "
            f"the highest of {len(others) + 1} totals."
        )
    return text


def _matched(findings: Findings, best: str, others: list[str]) -> str:
    leads = findings.matched_leads
    text = (
        "Merely raising confidences can raise a total. With their scale taken out, "
        f"{best} has {_points(leads[best][READER])}"
    )
    if not others:
        return f"{text}."
    rival = _closest(leads[best], others)
    if _is_ahead(leads[rival][best]):
        return f"{text}, and {rival} is ahead of it by {_points(leads[rival][best])}."
    return f"{text}, and its lead over {rival} is {_points(leads[best][rival])}."
