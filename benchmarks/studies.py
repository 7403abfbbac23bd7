"""A study's members without the rest of its pipeline."""

import tempfile
from contextlib import contextmanager
from pathlib import Path

from foldwise.pipeline.entry import read_cohort
from foldwise.training.executor import Runner, local_executor
from foldwise.training.hardware import choose_device
from foldwise.training.members import MemberStore


@contextmanager
def member_store(study):
    with tempfile.TemporaryDirectory() as scratch, local_executor(study.compute, choose_device()) as executor:
        folder = Path(scratch)
        yield MemberStore(read_cohort(study, folder), folder, folder, study.compute, study.seed, Runner(executor))
