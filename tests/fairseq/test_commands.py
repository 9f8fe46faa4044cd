"""`setup`, `doctor`, `export` and the documented use of fairseq's own commands."""

import json
import os
import re
import site
import subprocess
import sys
import venv
from pathlib import Path

import pytest

from driving import wait_until
from workbench.cli import doctor
from workbench_mt.fairseq_engine import conversion, installation

DOCS = Path(__file__).parents[2] / "docs" / "fairseq.md"
SMALL = ["--layers=1", "--width=16", "--feed-forward=16", "--batch-tokens=128", "--threads=1"]


@pytest.fixture
def prepared(workspace, toy):
    files = [
        word
        for part in ("train", "valid", "test")
        for word in (f"--{part}", *(source.path for source in toy.run.inputs[part]))
    ]
    workspace.call("prepare", "--languages", "de", "en", *files, "--name", "corpus")
    return workspace


@pytest.fixture
def bare_python(tmp_path):
    venv.create(tmp_path / "bare", symlinks=True)
    return tmp_path / "bare" / "bin" / "python"


def findings(workspace, ok=True):
    found = json.loads(workspace.call("doctor", "--json", ok=ok).stdout)
    return {finding.pop("subject"): finding for finding in found}


def test_without_fairseq_one_line_says_how_to_get_it(prepared, bare_python, monkeypatch):
    pretrain = "pretrain", "--corpus=corpus", "--objective=xlm", "--engine=fairseq", "--detach"
    assert "does not run as Python" in prepared.refusal(*pretrain, "--fairseq-python=nowhere")
    monkeypatch.setenv(installation.VARIABLE, str(bare_python))
    (line,) = prepared.refusal(*pretrain).splitlines()
    assert f"`workbench setup fairseq --python {bare_python}`" in line
    assert [run["stage"] for run in prepared.json("runs")] == ["prepare"]
    assert "workbench setup fairseq" in findings(prepared, ok=False)["fairseq"]["remedy"]
    assert "ensurepip" in prepared.call("setup", "fairseq", ok=False).stderr


def test_another_interpreter_trains_in_a_worker_and_stops_and_resumes(
    installed, prepared, bare_python
):
    """That interpreter gets our libraries, but neither the workbench nor the adjustments."""
    libraries = Path(installation.survey(str(bare_python)).site_packages, "libraries.pth")
    libraries.write_text("\n".join(site.getsitepackages()))
    assert (
        "Ready: fairseq 0.12" in prepared.call("setup", "fairseq", "--python", bare_python).stdout
    )
    options = "--engine=fairseq", f"--fairseq-python={bare_python}", "--checkpoint-minutes=0"
    pretrain = "pretrain", "--corpus=corpus", "--objective=xlm", "--steps=100000", "--name=xlm"
    folder = prepared.path / prepared.json(*pretrain, *options, *SMALL, "--detach")["folder"]

    def saved_step():
        return max((int(p.stem[5:]) for p in folder.glob("checkpoints/step-*")), default=0)

    wait_until(saved_step)
    assert prepared.json("stop", "xlm")["status"] == "stopped"
    stopped_at = saved_step()
    prepared.call("resume", "xlm", "--detach")
    wait_until(lambda: saved_step() > stopped_at)
    prepared.call("stop", "xlm")
    assert f"Resuming from step {stopped_at:,}." in prepared.call("logs", "xlm").stdout
    assert "give one of prepare or finetune" in prepared.refusal("export", "xlm")


def test_export_needs_no_fairseq_and_overwrites_nothing(prepared, bare_python, monkeypatch):
    monkeypatch.setenv(installation.VARIABLE, str(bare_python))
    prepared.call("finetune", "--corpus=corpus", "--direction=en-de", "--steps=1", *SMALL)
    made = prepared.json("export", "2", "--format", "fairseq", "--output", "out/model")
    assert made["files"] == ["dict.de.txt", "dict.en.txt", "model.pt", "subwords.model"]
    options = conversion.load_checkpoint(prepared.path / "out/model/model.pt")["args"]
    assert (options.arch, options.source_lang, options.target_lang) == ("transformer", "en", "de")
    assert "exists" in prepared.refusal("export", "corpus", "--output", "out/model")
    assert "corpus" in prepared.refusal("export", "corpsu")
    assert [path.name for path in (prepared.path / "out").iterdir()] == ["model"]


def test_the_documented_example_of_plain_fairseq_runs(installed, prepared, toy_lexicon):
    section = DOCS.read_text("utf-8").partition("## Plain `fairseq-train`")[2]
    script = re.search(r"```sh\n(.*?)```", section, re.DOTALL)[1]
    script = re.sub(r"--max-update \d+", "--max-update 2", script)
    script = script.replace("-s ug -t zh", "-s en -t de").replace("valid.ug,valid.zh", "valid.de")
    (prepared.path / "lexicon.tsv").write_bytes(toy_lexicon.read_bytes())
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    subprocess.run(["bash", "-ec", script], env=os.environ | {"PATH": path}, check=True)
    before, after = (
        conversion.load_checkpoint(prepared.path / folder / "checkpoint_best.pt")
        for folder in ("xlm", "model")
    )
    assert after["cfg"]["model"].encoder_layers == 2
    encoder = before["model"]["encoder.layers.1.fc1.weight"]
    assert (after["model"]["decoder.layers.1.fc1.weight"] - encoder).abs().max() < 1e-3


def test_doctor_reports_on_a_healthy_machine(installed, workspace):
    found = findings(workspace)
    assert {"CPU", "GPU", "workspace", "file system", "free space", "torch"} < found.keys()
    assert found["fairseq"]["state"] == "ok" and "0.12" in found["fairseq"]["detail"]
    assert all(finding["remedy"] for finding in found.values() if finding["state"] != "ok")
    assert not list(workspace.path.iterdir())


def test_doctor_warns_of_unfit_disks():
    kinds = [doctor.file_system(kind).state for kind in ("ext4", "nfs4", "tmpfs")]
    assert kinds == ["ok", "warning", "warning"]
    spaces = [doctor.free_space(size) for size in (2**40, 2**31, 2**20)]
    assert [finding.state for finding in spaces] == ["ok", "warning", "problem"]
    assert "workbench gc" in spaces[2].remedy
