"""The variations of an experiment, side by side."""

from collections import defaultdict
from typing import TYPE_CHECKING, Any

from adverso.report.curves import Series, curve_figures, legend_label
from adverso.report.figures import Figure, comparator_line, draw, nth_line
from adverso.report.model_tables import flattened, paired_tests_table
from adverso.report.section import Section
from adverso.report.tables import Cell, Row, Table, estimate_cell
from adverso.report.verdicts import SIGNIFICANT
from adverso.report.wording import Results, capital, count, decimal, fine, listed, model_label, percent

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Arm = dict[str, Any]

_MOST_DRAWN = 8
_SIZE = "training_patients"


def variations_section(results: Results) -> Section:
    arms, comparisons = results["variations"]["arms"], results["variations"]["comparisons"]
    note = "DeLong's test, paired through the patients that both tested. The adjusted p allows for the number of pairs."
    tests = paired_tests_table("variation_tests", "Do the variations differ?", "variation", comparisons, capital, note)
    drawn = [(arm, nth_line(number)) for number, arm in enumerate(arms[:_MOST_DRAWN])]
    series = [Series(legend_label(capital(arm["name"])), arm["test"], line) for arm, line in drawn]
    figures = curve_figures(series, ("roc", "precision_recall"), "variations_")
    if _SIZE in results["variations"]["varied"]:
        figures.insert(0, _learning_curve(results))
    if len({str(arm["pretraining_curve"]) for arm, _ in drawn if arm["pretraining_curve"]}) > 1:
        figures.append(_loss_curves(drawn))
    return Section("variations", "Variations", [_arms_table(arms), tests, _models_table(results)], figures)


def variation_findings(results: Results) -> list[str]:
    if not (experiment := results.get("variations")):
        return []
    arms = experiment["arms"]
    sentences = [f"This is the first of {len(arms)} variations, “{arms[0]['name']}”."]
    if sound := [arm for arm in arms if not arm["leaks"] and arm["test"]["auroc"]["value"] is not None]:
        ends = [choose(sound, key=lambda arm: arm["test"]["auroc"]["value"]) for choose in (min, max)]
        low, high = (f"{fine(arm['test']['auroc']['value'])} (“{arm['name']}”)" for arm in ends)
        sentences += [f"Their AUROCs run from {low} to {high}."] * (len(sound) > 1)
    tests = [pair["p_adjusted"] for pair in experiment["comparisons"] if pair["p_adjusted"] is not None]
    clear = sum(p < SIGNIFICANT for p in tests)
    sentences += [f"Paired tests that show a clear difference: {clear or 'none'} of {len(tests)}."] * bool(tests)
    if leaking := [f"“{arm['name']}” (AUROC {fine(arm['test']['auroc']['value'])})" for arm in arms if arm["leaks"]]:
        sentences.append(f"The published design leaks the label, which flatters {listed(leaking)}.")
    return sentences


def _label(arm: Arm) -> Cell:
    return Cell(capital(arm["name"]), "leaks the label" if arm["leaks"] else "", warns=arm["leaks"])


def _arms_table(arms: list[Arm]) -> Table:
    styles = {"auroc": fine, "auprc": fine, "brier": fine, "observed_risk": percent, "observed_expected": decimal}
    rows: list[Row] = [
        [
            _label(arm),
            Cell(model_label(arm["selected"]), "this report" if arm["folder"] == "." else arm["folder"]),
            count(arm[_SIZE]),
            *(estimate_cell(arm["test"][measure], style) for measure, style in styles.items()),
        ]
        for arm in arms
    ]
    columns = ["Variation", "Selected model", "Learned from", "AUROC", "AUPRC", "Brier score", "Observed risk"]
    note = "“Learned from” counts the training and validation patients. Each variation's folder has its whole report."
    return Table("variations", "Each variation's selected model", [*columns, "Observed / expected"], rows, note, 2)


def _models_table(results: Results) -> Table:
    arms = results["variations"]["arms"]
    models = list(dict.fromkeys(model for arm in arms for model in arm["models"]))
    rows: list[Row] = [
        [_label(arm), *(estimate_cell(arm["models"][m]["auroc"], fine) if m in arm["models"] else "" for m in models)]
        for arm in arms
    ]
    return Table("variation_models", "AUROC of every model", ["Variation", *map(model_label, models)], rows)


def _learning_curve(results: Results) -> Figure:
    """A line for each model or, where more than the size varies, for each kind of variation's selected model."""
    points: dict[str, list[tuple[int, dict[str, Any]]]] = defaultdict(list)
    for arm in results["variations"]["arms"]:
        others = [f"{key.rsplit('.')[-1]}: {value}" for key, value in flattened(arm["settings"]) if key != _SIZE]
        others = others or ["as written"] * (len(arm["settings"]) > 1)
        tested = {"; ".join(others): arm["test"]} if others else {model_label(m): t for m, t in arm["models"].items()}
        for label, test in tested.items():
            if test["auroc"]["value"] is not None:
                points[label].append((arm[_SIZE], test["auroc"]))
    comparators = [model_label(name) for name, model in results["models"].items() if model.get("comparator")]

    def plot(axes: "Axes") -> None:
        for number, (label, own) in enumerate(list(points.items())[:_MOST_DRAWN]):
            sizes, aurocs = zip(*sorted(own, key=lambda point: point[0]), strict=True)
            line = comparator_line(comparators.index(label)) if label in comparators else nth_line(number)
            axes.plot(
                sizes, [each["value"] for each in aurocs], marker="o", markersize=3, label=legend_label(label), **line
            )
            lows, highs = ([each[end] for each in aurocs] for end in ("low", "high"))
            axes.fill_between(sizes, lows, highs, color=line["color"], alpha=0.08, linewidth=0)
        axes.set(xscale="log", xlabel="Patients learned from", ylabel="AUROC")
        axes.minorticks_off()
        ticks = sorted({size for own in points.values() for size, _ in own})
        ticks = [size for place, size in enumerate(ticks) if not place or size > 1.4 * ticks[place - 1]]
        axes.set_xticks(ticks, [f"{size:,}" for size in ticks])

    note = "A line that still rises at the right would gain from more patients. Bands are 95% intervals."
    return draw("learning_curve", "Learning curve", note, plot)


def _loss_curves(drawn: list[tuple[Arm, dict[str, Any]]]) -> Figure:
    def plot(axes: "Axes") -> None:
        once = {str(arm["pretraining_curve"]): (arm, line) for arm, line in reversed(drawn) if arm["pretraining_curve"]}
        for arm, line in reversed(once.values()):
            epochs, losses = (
                [check[key] for check in arm["pretraining_curve"]] for key in ("epoch", "validation_loss")
            )
            axes.plot(epochs, losses, label=legend_label(capital(arm["name"])), **line)
        axes.set(xlabel="Epoch", ylabel="Loss on held-out histories")

    note = (
        "Losses compare only on the same records and objective. With the masked objective, the domain embedding "
        "lowers the loss by revealing a hidden token's domain, so judge it by the AUROC."
    )
    return draw("pretraining_loss", "Pretraining loss", note, plot)
