import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from foldwise import InputError
from foldwise.cohort import PoseSettings
from foldwise.cohort.poses.formats import read_track
from foldwise.cohort.poses.layouts import LAYOUTS, stated_layout
from foldwise.cohort.poses.reader import PoseReader
from foldwise.demo import write_demo
from foldwise.pipeline import check

JOINTS = LAYOUTS["openpose18"].joints


def drifting(frames=60, fps=30):
    """Each joint moves in a straight line, which interpolation and a median filter both keep."""
    start, speed = np.random.default_rng(0).uniform(50, 300, (2, len(JOINTS), 2))
    return start + np.arange(frames)[:, None, None] / fps * speed / 10


def windows(path, **settings):
    settings = PoseSettings(**{"fps": 30, "window": 20, "hop": 20, "layout": "openpose18"} | settings)
    return PoseReader.for_files([path], settings).read(path)


def as_npz(folder, xy, joints=JOINTS, **more):
    np.savez(folder / "a.npz", xy=xy, joint_names=joints, **more)
    return folder / "a.npz"


def as_inmotion(folder, xy):
    table = pd.DataFrame(xy.reshape(len(xy), -1), columns=[f"{joint}_{axis}" for joint in JOINTS for axis in "xy"])
    table.iloc[5, 3] = np.nan
    table = table.drop(index=30).iloc[:, ::-1]
    (folder / "a.csv").write_text(table.to_csv(index_label="Frame", sep=";", decimal=",").replace("\n", "\n\n"))
    return folder / "a.csv"


def with_confidence(xy):
    return np.concatenate([xy, np.full((*xy.shape[:-1], 1), 0.9)], axis=-1)


def as_deeplabcut(folder, xy):
    columns = pd.MultiIndex.from_product(
        [["net"], JOINTS, ["x", "y", "likelihood"]], names=["scorer", "bodyparts", "coords"]
    )
    values = with_confidence(xy)
    values[10, 4] = (9999, 9999, 0.01)
    pd.DataFrame(values.reshape(len(xy), -1), columns=columns).to_csv(folder / "a.csv")
    return folder / "a.csv"


def as_edited_deeplabcut(folder, xy):
    table = pd.read_csv(as_deeplabcut(folder, xy), header=None).assign(note="checked")
    table.iloc[:, ::-1].to_csv(folder / "a.csv", header=False, index=False)
    return folder / "a.csv"


def as_openpose(folder, xy, bystander=False):
    for frame, points in enumerate(with_confidence(xy)):
        people = [points * (0.1, 0.1, 1)] * bystander + [points] * (frame != 12 or bystander)
        content = {"people": [{"pose_keypoints_2d": person.ravel().tolist()} for person in people]}
        if frame != 33:
            (folder / f"clip_{frame:012d}_keypoints.json").write_text(json.dumps(content))
    return folder


def as_mmpose(folder, xy):
    frames = [{"frame_id": i + 1, "instances": [{"keypoints": points.tolist()}]} for i, points in enumerate(xy)]
    content = {"meta_info": {"keypoint_id2name": dict(enumerate(JOINTS))}, "instance_info": frames}
    (folder / "a.json").write_text(json.dumps(content))
    return folder / "a.json"


def normalised(xy):
    root = xy[:, [JOINTS.index("left_hip"), JOINTS.index("right_hip")]].mean(axis=1)
    trunk = np.median(np.linalg.norm(xy[:, JOINTS.index("neck")] - root, axis=1))
    return ((xy - np.median(root, axis=0)) / (4 * trunk) * (1, -1)).reshape(-1, 20, len(JOINTS), 2)


@pytest.mark.parametrize("write", [as_npz, as_inmotion, as_deeplabcut, as_edited_deeplabcut, as_openpose, as_mmpose])
def test_every_format_gives_the_same_windows_across_short_gaps(write, tmp_path):
    np.testing.assert_allclose(windows(write(tmp_path, drifting())).items, normalised(drifting()), atol=1e-5)


@given(st.permutations(range(len(JOINTS))), st.floats(0.01, 100), st.sampled_from([30, 50, 60, 120]))
def test_joint_order_units_and_frame_rate_make_no_difference(tmp_path, order, scale, fps):
    joints = [JOINTS[index].replace("_", " ").title() for index in order]
    path = as_npz(tmp_path, scale * drifting(2 * fps, fps)[:, order] + 7, joints, fps=fps)
    np.testing.assert_allclose(windows(path).items, normalised(drifting()), atol=1e-4)


def test_a_window_with_a_long_gap_is_dropped_and_counted(tmp_path):
    xy = drifting()
    xy[22:38, 4] = np.nan
    decoded = windows(as_npz(tmp_path, xy))
    assert (decoded.dropped, list(decoded.seconds * 30)) == (1, [0, 40])


def test_centring_each_frame_keeps_the_root_at_the_origin(tmp_path):
    items = windows(as_npz(tmp_path, drifting()), centre="frame").items
    np.testing.assert_allclose(LAYOUTS["openpose18"].landmark(items, ["left_hip", "right_hip"]), 0, atol=1e-6)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"fps": None}, "frame rate.*poses.fps"),
        ({"window": 150}, "60 frames.*poses.window"),
        ({"layout": "infant"}, "lacks the joints head_top.*poses.layout"),
    ],
)
def test_messages_name_the_file_and_the_cure(settings, message, tmp_path):
    with pytest.raises(InputError, match=rf"a\.npz.*{message}"):
        windows(as_npz(tmp_path, drifting()), **settings)


def test_openposes_default_layout_does_without_a_hidden_ear(tmp_path):
    xy = drifting()
    xy[:, JOINTS.index("left_ear")] = np.nan
    decoded = windows(as_npz(tmp_path, xy), layout=None)
    np.testing.assert_allclose(decoded.items, normalised(drifting())[:, :, :14], atol=1e-5)


def test_several_people_need_a_choice(tmp_path):
    as_openpose(tmp_path, drifting(), bystander=True)
    with pytest.raises(InputError, match=r"2 people in frame 0.*poses\.person"):
        windows(tmp_path)
    for person in ("largest", 1):
        assert read_track(tmp_path, PoseSettings(person=person)).xy[0] == pytest.approx(drifting()[0])


def test_own_layouts_are_checked():
    parents = {"neck": "neck", "nose": "neck", "left_hip": "neck"}
    own = {"parents": parents, "root": "left_hip", "trunk": "neck", "height": ["nose", "left_hip"]}
    assert stated_layout(own).parent_indices == (0, 0, 0)
    with pytest.raises(InputError, match="one tree"):
        stated_layout(own | {"parents": parents | {"nose": "left_hip", "left_hip": "nose"}})


def test_the_infant_layout_is_the_published_one():
    assert LAYOUTS["infant"].parent_indices == (
        1,
        4,
        1,
        1,
        8,
        8,
        5,
        6,
        8,
        8,
        9,
        10,
        8,
        12,
        13,
        14,
        12,
        16,
        17,
    )


def test_real_trackers_files(real_data):
    def read(pattern, **settings):
        return read_track(next((real_data / "pose-formats").glob(pattern)), PoseSettings(**settings))

    openpose = read("openpose")
    assert openpose.xy.shape == (7, 25, 2) and np.isnan(openpose.xy[2]).all()
    assert openpose.xy[0, 0] == pytest.approx([244.619, 114.043])
    assert read("deeplabcut/*").xy[0, 0] == pytest.approx([275.9115, 846.1329])
    assert read("inmotion*/*", frame_size=(640, 480)).xy[0, 0] == pytest.approx([0.41274 * 640, 0.2211 * 480])
    assert read("mmpose/*", person=0).confidence[0, 0] == pytest.approx(0.4287957)
    for pattern, message in {
        "coco/*": "still images",
        "inmotion*/*": "frame_size",
        "mmpose/*": "2 people",
    }.items():
        with pytest.raises(InputError, match=message):
            read(pattern)


@pytest.mark.parametrize("name", ["infants", "infants-openpose"])
def test_twelve_infants_allow_two_folds(name, real_data):
    with pytest.raises(InputError, match="allow 2 folds"):
        check(real_data / name / "manifest.csv")


def test_many_short_recordings_hide_no_other_problem_and_give_the_window_that_fits(tmp_path):
    study = write_demo("skeletons", tmp_path / "demo", 30)
    files = sorted(tmp_path.glob("demo/recordings/*"))
    stored = dict(np.load(files[5]))
    np.savez(files[5], **stored | {"xy": stored["xy"][:71]})
    files[-1].write_text("damaged")
    with pytest.raises(InputError) as error:
        check(study, settings={"poses.window": 1000})
    message = str(error.value)
    assert len(error.value.problems) == len(files) + 1 and message.count("fewer than one window") == 8
    assert f"{len(files) - 9} more like these" in message and files[-1].name in message
    assert "The shortest recording has 71 frames" in message
