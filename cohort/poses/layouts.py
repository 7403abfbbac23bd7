"""Skeleton layouts: a tree of named joints, with the landmarks that normalise a recording."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from pydantic import Field, model_validator
from scipy.sparse import coo_array
from scipy.sparse.csgraph import breadth_first_order

from foldwise.cohort.errors import InputError, suggest
from foldwise.cohort.settings import Names, Settings, validate
from foldwise.cohort.tables import plain_name

MAX_JOINTS = 200


class Layout(Settings):
    """A landmark is one joint, or several that stand for their midpoint."""

    parents: dict[str, str] = Field(description="Each joint's parent, in order. The centre is its own.")
    root: Names = Field(min_length=1, description="Becomes the origin; usually the pelvis.")
    trunk: Names = Field(min_length=1, description="Its distance from the root is the trunk length.")
    height: tuple[Names, Names] = Field(description="The top and the bottom of the body.")

    @model_validator(mode="after")
    def _is_tree(self) -> Self:
        if not 2 <= len(self.parents) <= MAX_JOINTS:
            raise ValueError(f"a layout has 2 to {MAX_JOINTS} joints")
        for name in (*self.parents.values(), *self.root, *self.trunk, *self.height[0], *self.height[1]):
            if name not in self.parents:
                raise ValueError(f"'{name}' is not one of the joints. {suggest(name, self.parents)}")
        ancestors = np.array(self.parent_indices)
        for _ in self.parents:
            ancestors = np.array(self.parent_indices)[ancestors]
        if len(set(ancestors)) != 1:
            raise ValueError("the joints must form one tree, whose centre is its own parent")
        return self

    @property
    def joints(self) -> list[str]:
        return list(self.parents)

    @property
    def parent_indices(self) -> tuple[int, ...]:
        return tuple(self.joints.index(parent) for parent in self.parents.values())

    def landmark(self, xy: np.ndarray, names: Sequence[str]) -> np.ndarray:
        return xy[..., [self.joints.index(name) for name in names], :].mean(axis=-2)


def _tree(text: str) -> dict[str, str]:
    return dict(pair.split(":") for pair in text.split())


_HIPS, _SHOULDERS = ("left_hip", "right_hip"), ("left_shoulder", "right_shoulder")
_OPENPOSE_ARMS = """nose:neck neck:neck right_shoulder:neck right_elbow:right_shoulder right_wrist:right_elbow
    left_shoulder:neck left_elbow:left_shoulder left_wrist:left_elbow"""
_OPENPOSE_LEGS_AND_FACE = """right_hip:{0} right_knee:right_hip right_ankle:right_knee
    left_hip:{0} left_knee:left_hip left_ankle:left_knee
    right_eye:nose left_eye:nose right_ear:right_eye left_ear:left_eye"""

LAYOUTS = {
    "infant": Layout(
        parents=_tree(
            """head_top:nose nose:upper_neck right_ear:nose left_ear:nose upper_neck:thorax
            right_shoulder:thorax right_elbow:right_shoulder right_wrist:right_elbow thorax:thorax
            left_shoulder:thorax left_elbow:left_shoulder left_wrist:left_elbow pelvis:thorax
            right_hip:pelvis right_knee:right_hip right_ankle:right_knee
            left_hip:pelvis left_knee:left_hip left_ankle:left_knee"""
        ),
        root=("pelvis",),
        trunk=("thorax",),
        height=(("head_top",), ("left_ankle",)),
    ),
    "coco": Layout(
        parents=_tree(
            """nose:nose left_eye:nose right_eye:nose left_ear:left_eye right_ear:right_eye
            left_shoulder:nose right_shoulder:nose left_elbow:left_shoulder right_elbow:right_shoulder
            left_wrist:left_elbow right_wrist:right_elbow left_hip:left_shoulder right_hip:right_shoulder
            left_knee:left_hip right_knee:right_hip left_ankle:left_knee right_ankle:right_knee"""
        ),
        root=_HIPS,
        trunk=_SHOULDERS,
        height=(("nose",), ("left_ankle",)),
    ),
    "openpose18": Layout(
        parents=_tree(f"{_OPENPOSE_ARMS} {_OPENPOSE_LEGS_AND_FACE.format('neck')}"),
        root=_HIPS,
        trunk=("neck",),
        height=(("nose",), ("left_ankle",)),
    ),
    "openpose25": Layout(
        parents=_tree(
            f"""{_OPENPOSE_ARMS} mid_hip:neck {_OPENPOSE_LEGS_AND_FACE.format("mid_hip")}
            left_big_toe:left_ankle left_small_toe:left_big_toe left_heel:left_ankle
            right_big_toe:right_ankle right_small_toe:right_big_toe right_heel:right_ankle"""
        ),
        root=("mid_hip",),
        trunk=("neck",),
        height=(("nose",), ("left_ankle",)),
    ),
    # OpenPose loses eyes, ears and toes whenever the head or a foot turns away, so this is its default.
    "openpose14": Layout(
        parents=dict(list(_tree(f"{_OPENPOSE_ARMS} {_OPENPOSE_LEGS_AND_FACE.format('neck')}").items())[:14]),
        root=_HIPS,
        trunk=("neck",),
        height=(("nose",), ("left_ankle",)),
    ),
    "kinect": Layout(
        parents=_tree(
            """spine_base:spine_mid spine_mid:spine_shoulder neck:spine_shoulder head:neck
            left_shoulder:spine_shoulder left_elbow:left_shoulder left_wrist:left_elbow left_hand:left_wrist
            right_shoulder:spine_shoulder right_elbow:right_shoulder right_wrist:right_elbow
            right_hand:right_wrist left_hip:spine_base left_knee:left_hip left_ankle:left_knee
            left_foot:left_ankle right_hip:spine_base right_knee:right_hip right_ankle:right_knee
            right_foot:right_ankle spine_shoulder:spine_shoulder"""
        ),
        root=("spine_base",),
        trunk=("spine_shoulder",),
        height=(("head",), ("left_ankle",)),
    ),
}


def stated_layout(stated: str | dict[str, Any]) -> Layout:
    if isinstance(stated, str):
        if stated not in LAYOUTS:
            raise InputError(f"poses.layout: there is no layout '{stated}'. {suggest(stated, LAYOUTS)}")
        return LAYOUTS[stated]
    return validate(Layout, stated, "poses.layout")


def layout_for(joints: Sequence[str], edges: np.ndarray | None) -> Layout | None:
    """The built-in layout with just these joints, else the file's own, else the largest that fits in."""
    present = {plain_name(joint) for joint in joints}
    fitting = [layout for layout in LAYOUTS.values() if set(map(plain_name, layout.joints)) <= present]
    largest = max(fitting, key=lambda layout: len(layout.joints), default=None)
    if largest in (LAYOUTS["openpose18"], LAYOUTS["openpose25"]):
        return LAYOUTS["openpose14"]
    if edges is None or (largest and len(largest.joints) == len(present)):
        return largest
    return _from_edges(joints, edges) or largest


def _from_edges(joints: Sequence[str], edges: np.ndarray) -> Layout | None:
    by_name = {plain_name(joint): joint for joint in joints}

    def landmark(*choices: str | tuple[str, ...]) -> tuple[str, ...]:
        for choice in choices:
            names = [plain_name(name) for name in ((choice,) if isinstance(choice, str) else choice)]
            if all(name in by_name for name in names):
                return tuple(by_name[name] for name in names)
        return ()

    root = landmark("pelvis", "mid_hip", "spine_base", _HIPS)
    trunk = landmark("thorax", "spine_shoulder", "neck", _SHOULDERS)
    height = landmark("head_top", "head", "nose"), landmark("left_ankle", "left_foot")
    if not (root and trunk and all(height)):
        return None
    centre = joints.index(trunk[0])
    graph = coo_array((np.ones(len(edges)), tuple(edges.T)), shape=(len(joints), len(joints))).tocsr()
    reached, parents = breadth_first_order(graph, centre, directed=False)
    if len(reached) < len(joints):
        return None
    parents[centre] = centre
    tree = {joint: joints[parent] for joint, parent in zip(joints, parents, strict=True)}
    return Layout(parents=tree, root=root, trunk=trunk, height=height)
