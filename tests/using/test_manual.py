import re


def test_the_example_in_the_manual_runs(finished, request, capsys):
    page = (request.config.rootpath / "docs" / "using-a-model.md").read_text()
    (example,) = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    names = {"out": finished.out}
    exec(example, names)
    assert capsys.readouterr().out.startswith(
        f"Risk {names['highest'].predicted_boolean_probability:.1%}; ten years older"
    )
    assert len(names["vectors"]) == len(set(finished.rows("cohort", "subject_id")))
