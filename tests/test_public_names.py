"""What `help()` and an editor show."""

import inspect

import pytest

import bpr_edge
from bpr_edge import options
from bpr_edge.web.app import create_app


@pytest.mark.parametrize(
    "function, groups",
    [
        (bpr_edge.detect, [options.DetectOptions, options.ThreadOptions]),
        (bpr_edge.Detector.trace, [options.TraceOptions]),
        (bpr_edge.detect_files, [options.OutputOptions, options.BatchOptions]),
        (bpr_edge.evaluate, [options.EvaluateOptions]),
        (bpr_edge.compare, [options.CompareOptions]),
        (bpr_edge.train, [options.TrainOptions]),
    ],
)
def test_signature_shows_every_option_with_its_default(function, groups):
    shown = {name: parameter.default for name, parameter in inspect.signature(function).parameters.items()}
    declared = {name: field.default for group in groups for name, field in group.model_fields.items()}
    assert declared.items() <= shown.items()


def test_create_app_names_every_setting():
    assert list(inspect.signature(create_app).parameters) == list(options.ServiceOptions.model_fields)


@pytest.mark.parametrize("name", bpr_edge.__all__)
def test_public_name_loads_and_hides_no_parameter(name):
    found = getattr(bpr_edge, name)
    assert found.__doc__
    if inspect.isfunction(found):
        assert inspect.getfullargspec(inspect.unwrap(found)).varkw is None
