"""The peers' figures as bars, with the published code's where it has one."""

from matplotlib import pyplot

PUBLISHED = "Published DAIL-SQL*"
PANELS = (
    ("cold", "Cold process to rows, CPU s", ".2f", None),
    ("overhead", "Overhead a question, CPU ms", ".2f", 136 + 145 + 9),
    ("tokens", "Prompt tokens a question", ",.0f", 1_579),
)
NOTE = "* On Spider dev and a faster machine; its overhead is the building of two prompts."


def write_plot(results, path):
    pyplot.rcParams |= {"svg.fonttype": "none", "svg.hashsalt": "speed", "font.size": 9}
    figure, panels = pyplot.subplots(1, 3, figsize=(10, 2.6), sharey=True, layout="constrained")
    for axes, (field, title, style, published) in zip(panels, PANELS, strict=True):
        values = {name: getattr(measurements, field) for name, measurements in results.items()}
        values |= {PUBLISHED: published} if published else {}
        colours = ["#1f6feb", *["#aab2bd"] * len(values)]
        bars = axes.barh(list(values), list(values.values()), color=colours)
        axes.bar_label(bars, [format(value, style) for value in values.values()], padding=3)
        axes.set(title=title, xticks=[], xlim=(0, 1.2 * max(values.values())))
        axes.spines[["top", "right", "bottom"]].set_visible(False)
    panels[0].invert_yaxis()
    figure.supxlabel(NOTE, fontsize=8)
    figure.savefig(path, metadata={"Date": None})
