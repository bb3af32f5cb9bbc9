import base64

from matplotlib.figure import Figure

import cumrob as cr
from cumrob.display import Slider, Table


def test_text_in_a_table_stays_text_and_maths_stays_maths():
    table = Table(["<b>", "$a_1$"], [["x|y_z", "$<i>$"]], caption="<script>")
    assert not any(tag in table._repr_html_() for tag in ("<b>", "<i>", "<script>"))
    assert r"| \<b\> | $a_1$ |" in table._repr_markdown_()
    assert r"| x\|y\_z | $\<i\>$ |" in table._repr_markdown_()


def test_a_result_shows_its_numbers_in_every_form(prior, model, x):
    result = cr.cumulative_robustness(prior, model, x)
    for form in repr(result), result._repr_html_(), result._repr_markdown_():
        assert f"{result.k:.4g}" in form
        assert f"{result.shares.data:.3f}" in form


def test_a_slider_holds_every_frame_and_prints_the_first_shown():
    def draw(value):
        figure = Figure(figsize=(1, 1))
        figure.text(0.2, 0.2, value)
        return figure

    slider = Slider(draw, [1, 2, 3], label="<b>", alt='"quoted"', start=1)
    html = slider._repr_html_()
    assert len(set(slider.frames)) == 3
    assert all(base64.b64encode(frame).decode() in html for frame in slider.frames)
    assert slider._repr_png_() == slider.frames[1]
    assert "<b>" not in html
    assert '"quoted"' not in html
