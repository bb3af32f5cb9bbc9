"""The worksheet's cells, run with other settings and held against sums over a grid."""

import re
from decimal import Decimal
from pathlib import Path

import matplotlib.pyplot as plt
import nbformat
import numpy as np
import pytest
from bs4 import BeautifulSoup
from markdown_it import MarkdownIt
from scipy import optimize, special, stats

import cumrob as cr

NOTEBOOK = nbformat.read(Path(__file__).parents[1] / "book/worksheet.ipynb", 4)
CODE = {cell.id: cell.source for cell in NOTEBOOK.cells if cell.cell_type == "code"}


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Run the cells on a file's text, and give their names, figures and last value."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(plt, "show", lambda: None)

    def run(text, until="report", encoding="utf-8", **settings):
        file, names = Path("lives.csv"), {}
        file.write_bytes(text.encode(encoding))
        for name, source in CODE.items():
            exec(source, names)
            if name == "settings":
                names |= {"file": "lives.csv", "column": "hours", "unit": "hours"} | settings
            if name == until:
                break
        assert list(Path().iterdir()) == [file] and file.read_bytes() == text.encode(encoding)
        if until == "report":
            html = MarkdownIt().render(eval(source.splitlines()[-1], names).data)
            names["page"] = BeautifulSoup(html, "html.parser")
        return names | {"figures": [plt.figure(i) for i in plt.get_fignums()]}

    with plt.rc_context():
        yield run
    plt.close("all")


def as_csv(times, running):
    rows = (f"{t},{'up' if r else 'down'}\n" for t, r in zip(times, running, strict=True))
    return "hours,state\n" + "".join(rows)


FAMILIES = {  # The name in a report, and Stacy's shape and power for the indices.
    cr.Gamma: ("gamma", lambda shape: (shape, 1)),
    cr.PowerGamma: ("power-gamma", lambda power: (1 / power, power)),
    cr.Weibull: ("Weibull", lambda power: (1, power)),
    cr.GeneralizedGamma: ("generalized gamma", lambda shape, power: (shape, power)),
}


def slopes(function, at):
    """Central differences, with a row for each coordinate."""
    return np.array([(function(at + h) - function(at - h)) / 2e-5 for h in 1e-5 * np.eye(at.size)])


class Reference:
    """The analysis from the definitions. It takes nothing from the library but a model's indices.

    ``inputs`` has the logarithms of the prior's centre and spread and of the model's indices, and
    then each unit's log weight.
    """

    def __init__(self, times, running, model, interval, quantity):
        self.times, self.running, self.quantity = times, running, quantity
        self.stacy, self.keywords = FAMILIES[type(model)][1], 2 + len(model.indices)
        _, p = self.stacy(*model.indices.values())
        ratio = (interval[1] / interval[0]) ** p
        alpha = optimize.brentq(
            lambda a: np.divide(*stats.gamma.ppf([0.95, 0.05], a)) - ratio, 0.1, 1e3
        )
        centre = interval[0] * (stats.gamma.ppf(0.95, alpha) / alpha) ** (1 / p)
        logs = np.log([centre, 1 / (p * np.sqrt(alpha)), *model.indices.values()])
        self.inputs = np.append(logs, np.zeros(times.size))
        self.theta = np.geomspace(times.mean() / 10, times.mean() * 100, 1200)

    def prior(self, inputs):
        centre, spread, *indices = np.exp(inputs[: self.keywords])
        _, p = self.stacy(*indices)
        alpha = (p * spread) ** -2
        return stats.gengamma(alpha, -p, scale=centre * alpha ** (1 / p))

    def life(self, inputs, theta):
        a, p = self.stacy(*np.exp(inputs[2 : self.keywords]))
        return stats.gengamma(a, p, scale=theta / special.poch(a, 1 / p))

    def log_likelihoods(self, inputs):
        times, life = self.times, self.life(inputs, self.theta[:, None])
        shortest = times[times > 0].min()
        logs = life.logpdf(np.where(times > 0, times, shortest * 1e-12))
        if self.running.any():
            logs = np.where(times > 0, logs, np.log(life.cdf(shortest)))
            logs = np.where(self.running, np.log(life.sf(times)), logs)
        return logs

    def posterior(self, inputs):
        weights = self.times.size * special.softmax(inputs[self.keywords :])
        logs = self.prior(inputs).logpdf(self.theta) + self.log_likelihoods(inputs) @ weights
        return special.softmax(logs + np.log(self.theta))

    def values(self, inputs):
        if self.quantity == "mean":
            return self.theta
        life, (kind, level) = self.life(inputs, self.theta), self.quantity
        return life.ppf(level) if kind == "quantile" else life.sf(level)

    def mean(self, inputs):
        return self.posterior(inputs) @ self.values(inputs)

    def summary(self):
        mass, values = self.posterior(self.inputs), self.values(self.inputs)
        mean = mass @ values
        ends = np.interp([0.05, 0.95], np.cumsum(mass) - mass / 2, values)
        return mean, np.sqrt(mass @ (values - mean) ** 2), *ends

    def information(self, law):
        at = self.inputs[: self.keywords]
        z = np.linspace(-6, 6, 200)
        points = law(at).ppf(stats.norm.cdf(z))
        scores = slopes(lambda inputs: law(inputs).logpdf(points), at)
        return scores * special.softmax(-(z**2) / 2) @ scores.T

    def worst(self):
        """The rates for the prior, model and data alone, and the worst direction."""
        at, still = np.split(self.inputs, [self.keywords])
        of_keywords = slopes(lambda inputs: self.mean(np.append(inputs, still)), at)
        gaps = self.values(self.inputs) - self.mean(self.inputs)
        of_data = self.posterior(self.inputs) * gaps @ self.log_likelihoods(self.inputs)
        of_data -= of_data.mean()
        cost = self.information(self.prior) + self.information(lambda at: self.life(at, 1))
        change = np.linalg.solve(cost, of_keywords)
        prior = of_keywords[:2] @ np.linalg.solve(cost[:2, :2], of_keywords[:2])
        squares = np.array([prior, of_keywords @ change - prior, still.size * of_data @ of_data])
        direction = np.append(change, still.size * of_data) * np.sqrt(2 / squares.sum())
        return np.sqrt(2 * squares), direction

    def prior_tail(self):
        """The prior predictive chance of a smaller sum of powers than the data's."""
        theta = self.prior(self.inputs).ppf(stats.norm.cdf(z := np.linspace(-8, 8, 2000)[:-100]))
        a, p = (life := self.life(self.inputs, theta)).args
        total = np.sum(self.times**p) / life.kwds["scale"] ** p
        return special.softmax(-(z**2) / 2) @ stats.gamma.cdf(total, self.times.size * a)

    def model_pvalue(self, times):
        """From the slope of the profile likelihood, for the data and for simulated sets."""
        simulated = self.life(self.inputs, 1).rvs((4000, self.times.size), random_state=1)
        sets = np.vstack([times, simulated])

        def profile(logs):
            a, p = self.stacy(*np.exp(logs))
            scale = (np.mean(sets**p, axis=1, keepdims=True) / a) ** (1 / p)
            return stats.gengamma.logpdf(sets, a, p, scale=scale).sum(axis=1)

        scores = slopes(profile, self.inputs[2 : self.keywords])
        if len(scores) == 1:
            below = np.mean(scores[0] < scores[0, 0])
            return 2 * min(below, 1 - below)
        scores -= scores[:, 1:].mean(axis=1, keepdims=True)
        distances = np.sum(scores * np.linalg.solve(np.cov(scores[:, 1:]), scores), axis=0)
        return np.mean(distances > distances[0])


class Report:
    """Takes a report's sentences in order, so that none goes unread."""

    def __init__(self, names):
        self.rest = names["page"].text.strip()

    def says(self, words, *values, slack=0.0):
        """Each # in the words is a number of two digits or more, and its value rounds to it."""
        found = re.match(re.escape(words).replace(r"\#", r"([\d.]*\d(?:e-\d+)?)") + " ?", self.rest)
        assert found, f"Expected {words!r}, but found {self.rest!r}."
        for printed, value in zip(found.groups(), values, strict=True):
            _, digits, place = Decimal(printed).as_tuple()
            assert len(digits) >= 2
            if printed.isdigit():  # Its last zeros may only hold places.
                place = min(len(printed) - len(printed.rstrip("0")), len(printed) - 2)
            assert abs(float(printed) - value) <= 0.55 * 10.0**place + slack, (words, value)
        self.rest = self.rest[found.end() :]

    def gives(self, words, p, slack):
        if p < 0.001:
            self.says(words.replace("= #", "below 0.001"))
        else:
            self.says(words, p, slack=slack)


HOURS = np.round(1500 * np.random.default_rng(1).weibull(2, 40), 1)
BEARINGS, FANS = cr.datasets.ball_bearings(), cr.datasets.fans()
FANS_AND_ZERO = np.append(FANS.hours, 0), np.append(FANS.failed == 0, False)
B10, SOUND = ("quantile", 0.1), "no conflict"
CASES = {  # The times and any flags, the model, interval and quantity, and the checks' verdict.
    "hours": (HOURS, None, cr.Weibull(2), (500, 3000), "mean", SOUND),
    "years": (HOURS / 8766, None, cr.Weibull(2), (0.05, 0.4), B10, SOUND),
    "wrong model": (BEARINGS, None, cr.Weibull(1), (50, 200), B10, "rejected"),
    "high prior": (BEARINGS, None, cr.Gamma(4), (200, 400), B10, "shorter"),
    "low prior": (BEARINGS, None, cr.Weibull(2), (10, 35), "mean", "longer"),
    "gamma": (BEARINGS, None, cr.Gamma(4), (50, 200), ("survival", 100), SOUND),
    "power-gamma": (HOURS - 258, None, cr.PowerGamma(2), (500, 3000), ("quantile", 0.5), SOUND),
    "Stacy": (BEARINGS, None, cr.GeneralizedGamma(2, 1.5), (50, 200), B10, SOUND),
    "far tail": (BEARINGS, None, cr.Weibull(2), (50, 200), ("survival", 220), SOUND),
    "zero": (cr.datasets.coal_intervals(), None, cr.Weibull(0.8), (50, 500), B10, SOUND),
    "censored": (FANS.hours, FANS.failed == 0, cr.Weibull(1), (5000, 100000), B10, None),
    "censored zero": (*FANS_AND_ZERO, cr.Gamma(1.5), (5000, 100000), ("survival", 8000), None),
}


@pytest.mark.parametrize("case", CASES)
def test_every_sentence_of_the_report_is_true(run, case):
    times, running, model, interval, quantity, verdict = CASES[case]
    unit, n, censoring = "years" if case == "years" else "hours", times.size, None
    if running is None:
        running = np.zeros(n, bool)
    else:
        censoring = dict(column="state", failed="down", running="up", failures=sum(~running))
    settings = dict(model=model, interval=interval, quantity=quantity)
    names = run(as_csv(times, running), unit=unit, censoring=censoring, **settings)
    report, truth = Report(names), Reference(times, running, **settings)

    report.says(f"We analysed a sample of lives, of size n = {n}.")
    report.says(
        f"Of these, {sum(~running)} had failed (“down” under “state”) and 58 had not (“up”)."
        if censoring
        else "All were taken as failures."
    )
    if 0 in times:
        reading = "less than 450 hours" if censoring else "the limit of a very short life"
        report.says(f"Each failure at zero (1 in all) was taken as {reading}.")
    indices = " and ".join(f"{name} {index:g}" for name, index in model.indices.items())
    report.says(
        f"We used a {FAMILIES[type(model)][0]} model with {indices}, and a conjugate prior that "
        f"put the mean life between {interval[0]} and {interval[1]} {unit} with probability 0.9."
    )
    read_the_checks(report, truth, verdict)
    with np.errstate(divide="ignore"):
        alone = read_the_estimate(report, truth, unit)
    assert not report.rest

    (fit,), (reach, stems) = (figure.axes for figure in names["figures"])
    assert all(unit in ax.get_xlabel() for ax in (fit, reach, stems))
    assert times.max() < fit.get_xlim()[1] < 1.1 * times.max()
    ages, steps = fit.lines[0].get_data()
    order = np.lexsort([running, times])
    kaplan_meier = np.cumprod(1 - ~running[order] / np.arange(n, 0, -1))
    passed = np.searchsorted(times[order], ages, side="right")
    assert steps == pytest.approx(np.append(1, kaplan_meier)[passed])
    halves = [bar.get_width() / 2 for bar in reach.containers[0]]
    assert halves == pytest.approx([*alone, np.linalg.norm(alone)], rel=2e-3)


def read_the_checks(report, truth, verdict):
    if verdict is None:
        return report.says(
            "Neither the model nor the prior was tested against the data, since the checks need a "
            "complete sample."
        )
    readings = [truth.times]
    if 0 in truth.times:
        report.says("The checks allowed for rounding in steps of 1.")
        readings = [truth.times + 0.5, np.maximum(truth.times, 0.25)]  # Down, or to the nearest.
    p, tail = max(map(truth.model_pvalue, readings)), truth.prior_tail()
    slack = 4 * np.sqrt(p * (2 - p) / 3000)
    assert (p <= 0.05) == (verdict == "rejected")
    if verdict == "rejected":
        report.gives("The data reject the model at the 5% level (p = #),", p, slack)
        return report.says(
            "so the numbers that follow should not be relied on. The check of the prior assumes "
            "the model, so we do not report it."
        )
    report.gives("At the 5% level we found no conflict with the model (p = #)", p, slack)
    assert verdict == ("shorter" if tail <= 0.025 else "longer" if tail >= 0.975 else SOUND)
    p = 2 * min(tail, 1 - tail)
    if verdict == SOUND:
        # Allowing for rounding raises it a little.
        return report.gives("or with the prior (p = #).", p, 0.02 * (0 in truth.times))
    report.gives(f"but the lives are {verdict} than the prior expects (p = #).", p, 0)
    report.says("That conflict should be explained before the numbers that follow are used.")


def read_the_estimate(report, truth, unit):
    match truth.quantity:
        case "mean":
            title, suffix = "the mean life", f" {unit}"
        case "quantile", level:
            title, suffix = f"the age by which {level:.0%} fail", f" {unit}"
        case "survival", level:
            title, suffix = f"the chance of lasting past {level} {unit}", ""
    mean, sd, low, high = truth.summary()
    report.says(f"We estimate {title} as #{suffix} (the posterior mean),", mean)
    report.says("with a standard deviation of # and a 90% credible interval", sd)
    report.says("from # to #.", low, high)

    rates, direction = truth.worst()
    alone, move = 0.1 * rates, 0.1 * np.linalg.norm(rates)
    report.says("To first order, a change of size ε = 0.1 to the prior, the model and the weights")
    report.says(f"of the data can move this estimate by #{suffix},", move)
    report.says("or # standard deviations.", move / sd)
    report.says("The prior alone can move it by #, the model by # and the data by #,", *alone)
    report.says(f"so it is most sensitive to the {['prior', 'model', 'data'][alone.argmax()]}.")
    parts = direction[truth.keywords :] ** 2 / np.sum(direction[truth.keywords :] ** 2)
    if parts.max() > 0.501:
        report.says(f"The unit on line {parts.argmax() + 2} of the file accounts for")
        report.says("#% of the data's part.", 100 * parts.max())

    down, up = (truth.mean(truth.inputs + step * direction) for step in (-0.1, 0.1))
    report.says("Refitting after the joint change, made against and along the worst direction,")
    report.says(f"gives estimates of # and #{suffix}.", down, up)
    if max(abs(mean - down - move), abs(up - mean - move)) > move / 4:
        report.says("At this size the first-order figures are only a rough guide.")
    return alone


def test_the_readers_words_stay_words(run):
    unit = r"$\k$ <b>*a*_b_ [c](d) `e` &amp; {eval}`1` ~~f~~"
    censoring = dict(column="<i>$", failed="*", running="$", failures=2)
    names = run("hours,<i>$\n60,*\n70,$\n90,*\n", unit=unit, censoring=censoring)
    assert {tag.name for tag in names["page"].find_all()} == {"blockquote", "p", "span"}
    assert f"200 {unit} with" in names["page"].text
    assert "(“*” under “<i>$”)" in names["page"].text
    # MathJax pairs dollar signs only within one element.
    assert all(text == "$" for text in names["page"].strings if "$" in text)
    for figure in names["figures"]:
        figure.canvas.draw()  # As mathematics, \k would raise.


def test_it_says_what_it_could_not_do(run):
    report = run("hours\n70\n70\n", epsilon=50)["page"].text
    assert "the checks need two different lives." in report
    assert "too large to make in both directions" in report


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("quantity", "b10"),
        ("quantity", ("quantile", 10)),
        ("quantity", ("survival", 0)),
        ("epsilon", 0),
    ],
)
def test_a_meaningless_setting_is_refused(run, name, value):
    with pytest.raises(ValueError, match=f"{name} must be"):
        run("hours\n60\n70\n", **{name: value})


ONE = "hours\n410.5\n1265\n730\n0.75\n"
SEVERAL = "site,hours,status\nZürich,410.5,1\nLeeds,1265,0\nOslo,730,1\nYork,0.75,1\n"
CODES = dict(column="status", failed="1", running="0", failures=3)
EUROPEAN = dict(separator=";", decimal=",")


def european(text):
    return text.replace(",", ";").replace(".", ",")


@pytest.mark.parametrize("clean", [ONE, SEVERAL], ids=["one", "several"])
@pytest.mark.parametrize(
    ("change", "settings"),
    [
        (str, {}),
        (lambda text: text.replace("\n", "\r\n"), {"encoding": "utf-8-sig"}),
        (str, {"encoding": "cp1252"}),
        (str.rstrip, {}),
        (lambda text: text + "\n \n", {}),
        (lambda text: re.sub("[^,\n]+", " \\g<0>\xa0 ", text), {}),
        (lambda text: re.sub("[^,\n]+", r'"\g<0>"', text), {}),
        (lambda text: text.replace("1265", "1.265E+03"), {}),
        (lambda text: text.replace(",", "\t"), {"separator": "\t"}),
        (european, EUROPEAN),
    ],
)
def test_a_saved_file_reads_as_the_clean_one(run, clean, change, settings):
    censoring = CODES if clean is SEVERAL else None
    names = run(change(clean), until="read", censoring=censoring, **settings)
    assert names["times"].tolist() == [410.5, 1265, 730, 0.75]
    assert names["running"].tolist() == [False, clean is SEVERAL, False, False]


@pytest.mark.parametrize(
    ("text", "settings", "message"),
    [
        (ONE.replace("1265", ""), {}, "Line 3.*is blank"),
        (SEVERAL.replace("Oslo", "\nOslo"), {}, "Line 4.*is blank"),
        (SEVERAL.replace("0.75", ""), {}, "Line 5.*is blank"),
        (ONE.replace("1265", "#N/A"), {}, "Line 3, '#N/A', has no number"),
        (ONE.replace("1265", "#1265"), {}, "Line 3, '#1265', has no number"),
        (ONE.replace("1265", "-1265"), {}, "Line 3.*zero or more"),
        (ONE.replace("1265", "inf"), {}, "Line 3.*has no number"),
        (ONE.replace("1265", '"1,265"'), {}, "Line 3.*thousands separator"),
        (ONE.replace("1265", "1 265"), {}, "Line 3.*thousands separator"),
        (ONE.replace("1265", "1,265"), {}, "line 3.*commas within numbers"),
        (european(ONE), {}, "line 2.*commas within numbers"),
        (european(SEVERAL), {}, "line 2.*wrong separator"),
        (european(SEVERAL), {"separator": ";"}, "Line 2.*decimal mark"),
        (european(ONE).replace("1265", "1.265"), EUROPEAN, "Line 3.*thousands separator"),
        (SEVERAL.replace(",", ";"), {}, "Line 1.*site;hours.*separator"),
        ("Pumps\n" + ONE, {}, "Line 1.*Pumps.*title"),
        ("Pumps\n" + SEVERAL, {}, "line 2.*title"),
        ("\n" + SEVERAL, {}, "Line 1.*blank line at the top"),
        (ONE.removeprefix("hours\n"), {}, "Line 1 must have the heading 'hours'"),
        (SEVERAL.replace("site", "hours"), {}, "Line 1 must have the heading 'hours' once"),
        (ONE, {"encoding": "utf-16"}, "Line 1.*save as CSV UTF-8"),
        ("hours\n\n", {}, "no data below"),
        (ONE + "2406\n", {}, "Line 6.*the sum of the lines above"),
        (SEVERAL + "Average,601.6,\n", {}, "Line 6.*a total or an average"),
        (SEVERAL.replace("Leeds", '"Leeds').replace("Oslo", 'Oslo"'), {}, "Line 3.*hide rows"),
        (SEVERAL.replace("1265,0", "1265,"), {"censoring": CODES}, "Line 3.*censoring codes"),
        (SEVERAL, {"censoring": CODES | {"failed": 0, "running": 1}}, "the wrong way round"),
        (SEVERAL, {"censoring": "status"}, "needs a column, failed, running and failures"),
    ],
)
def test_a_doubtful_file_is_refused_with_its_line_and_cause(run, text, settings, message):
    with pytest.raises(ValueError, match=message):
        run(text, until="read", **settings)


def test_a_row_that_starts_with_a_hash_is_kept_and_named(run, capsys):
    assert len(run(SEVERAL.replace("Oslo", "#Oslo") + ",,\n", until="read")["times"]) == 4
    printed = capsys.readouterr().out
    assert "as line 4 does, were read as data" in printed
    assert "From line 6 on, the file is blank" in printed


def test_censored_data_still_get_the_benchmark(run, capsys):
    censoring = dict(column="state", failed="down", running="up", failures=12)
    settings = dict(model=cr.Weibull(1), interval=(5000, 100000), censoring=censoring)
    run(as_csv(FANS.hours, FANS.failed == 0), until="checks", **settings)
    assert "k alone over n is 0.94." in capsys.readouterr().out  # As by hand in Chapter 13.


def test_the_prose_holds_no_result():
    assert "{eval}" not in nbformat.writes(NOTEBOOK)
