from collections.abc import Sequence
from pathlib import Path

from benchmarks.load.traffic import Step


def plot_lateness(steps: Sequence[Step], bare: Step, path: Path) -> None:
    """A rate at which over 1% of the bubbles never came has no p99 to draw."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7, 3.8), layout="constrained")
    axes = figure.subplots()
    rates = [step.rate for step in steps]
    for share, label, colour in ((99, "p99", "#c77700"), (50, "median", "#5b4fe0")):
        values = [step.percentile(share) for step in steps]
        axes.plot(rates, values, "o-", color=colour, label=f"Offhours, {label}")
        axes.plot(
            bare.rate, bare.percentile(share), "x", color=colour, label=f"Bare server, {label}"
        )
    axes.axhline(250, color="grey", linestyle=":", label="250 ms")
    axes.set(xlabel="Turns a second", ylabel="Arrival minus due_at, ms", yscale="log", xticks=rates)
    axes.yaxis.set_major_formatter("{x:g}")
    axes.grid(alpha=0.25)
    figure.legend(loc="outside right upper", frameon=False)
    figure.savefig(path, dpi=120)
