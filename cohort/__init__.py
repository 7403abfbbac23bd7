"""Manifests, image and pose readers, splits, and the error that bad input raises."""

from typing import TYPE_CHECKING

from foldwise.cohort.imports import on_first_use

if TYPE_CHECKING:
    from foldwise.cohort.cohort import Cohort, count_samples, kind_of, load_cohort
    from foldwise.cohort.contact_sheet import write_contact_sheet
    from foldwise.cohort.copies import join_copies
    from foldwise.cohort.errors import MEMORY_ADVICE, FoldwiseError, InputError, Problems, suggest
    from foldwise.cohort.image_files import read_image
    from foldwise.cohort.images import ImageReader, background
    from foldwise.cohort.imports import collector_paused
    from foldwise.cohort.items import Advance, ItemFile, Reader, decode_all, sites_of, unobserved
    from foldwise.cohort.labels import case_variants, encode, find_classes, one_spelling, with_plain_names
    from foldwise.cohort.manifest import complete_for_training, group_problems, read_samples
    from foldwise.cohort.poses.formats import read_track
    from foldwise.cohort.poses.layouts import LAYOUTS, Layout
    from foldwise.cohort.poses.reader import RATE, PoseReader
    from foldwise.cohort.seen import KEY, Seen, workspace_key
    from foldwise.cohort.settings import (
        DataSettings,
        ImageSettings,
        Names,
        PoseSettings,
        Settings,
        SplitSettings,
        validate,
    )
    from foldwise.cohort.sources import Source, Upload
    from foldwise.cohort.splits import TEST, VALIDATION, deal_all_classes, hold_out
    from foldwise.cohort.storage import (
        atomic,
        file_digest,
        key_of,
        read_json,
        remove,
        seed_of,
        write_bytes,
        write_json,
        write_text,
    )
    from foldwise.cohort.tables import (
        USUAL_NAMES,
        as_numbers,
        check_output,
        find_column,
        names_any,
        plain_name,
        read_table,
        row_list,
        write_table,
    )
else:
    __getattr__ = on_first_use(__file__)
