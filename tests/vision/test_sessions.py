import pytest

from yesbox_vision import sessions


@pytest.mark.parametrize(
    "torch_has_gpu, onnx_device, named",
    [(False, "cpu", "cpu"), (True, "cuda", "cuda"), (True, "cpu", "cuda+cpu")],
)
def test_a_gpu_that_only_torch_uses_is_named_too(monkeypatch, torch_has_gpu, onnx_device, named):
    monkeypatch.setattr(sessions, "has_gpu", lambda: torch_has_gpu)
    monkeypatch.setattr(sessions, "inference_device", lambda: onnx_device)
    assert sessions.devices_in_use() == named
