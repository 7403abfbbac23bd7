import copy

import numpy as np
import pandas as pd
import pytest
import timm
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from safetensors.torch import load_file
from scipy.stats import genextreme

from foldwise import InputError
from foldwise.cohort import PoseSettings
from foldwise.cohort.images import ImageReader
from foldwise.cohort.poses.layouts import LAYOUTS
from foldwise.cohort.poses.reader import PoseReader
from foldwise.training import Augmentation, Recipe
from foldwise.training.augment import augment_images, augment_poses
from foldwise.training.gcn.choices import ALTERNATIVES, NAMED, GcnChoices
from foldwise.training.gcn.graphs import adjacency
from foldwise.training.gcn.layers import Neighbours
from foldwise.training.gcn.network import streams
from foldwise.training.heads import GevHead
from foldwise.training.inference import for_inference
from foldwise.training.jobs import save_weights
from foldwise.training.networks import build_network

IMAGES = ImageReader(width=128, height=96)
POSES = PoseReader(layout=LAYOUTS["infant"], settings=PoseSettings())


def build(architecture, reader=IMAGES, classes=2, **more):
    return build_network(Recipe(name="a", architecture=architecture, **{"weights": "none"} | more), reader, classes)


@pytest.mark.parametrize("xi", [-0.4, -1e-4, 0, 1e-3, 0.3])
def test_the_gev_head_is_scipys_distribution_with_live_gradients(xi):
    head, outputs = GevHead(2), torch.linspace(-12, 12, 97)[:, None].requires_grad_()
    head.load_state_dict({"mu": torch.tensor([0.2]), "log_sigma": torch.tensor([0.4]), "xi": torch.tensor(float(xi))})
    logs = head(outputs)
    expected = genextreme.cdf(outputs.detach()[:, 0], -xi, 0.2, np.exp(0.4))
    np.testing.assert_allclose(logs.exp().detach(), np.column_stack([1 - expected, expected]), atol=1e-5)
    logs.sum().backward()
    assert outputs.grad.isfinite().all() and head.xi.grad.isfinite() and head.xi.grad != 0


def test_the_gev_head_normalises_within_each_sample():
    outputs = torch.tensor([[0.0, 1, 2], [5, -1, 0]])
    cdf = genextreme.cdf(outputs, 0)
    np.testing.assert_allclose(GevHead(3)(outputs).exp().detach(), cdf / cdf.sum(1, keepdims=True), atol=1e-6)


@pytest.mark.parametrize(
    ("architecture", "more"),
    [
        ("resnet18", {"freeze": 2, "stages": 3, "pooling": "catavgmax"}),
        ("resnet18", {"freeze": 4}),
        ("efficientnet_b0", {"freeze": 3}),
        ("convnext_atto", {"freeze": 2}),
        ("inception_v3", {"head": "gev"}),
        ("mobilenetv3_small_050", {}),
        ("vit_tiny_patch16_224", {}),
        ("networks:linear", {}),
    ],
)
def test_networks_take_non_square_images_and_folding_changes_nothing(architecture, more):
    network, inputs = build(architecture, classes=3, **more), torch.rand(2, 3, 96, 128)
    network.tuned.train()
    network(inputs)[:, 0].sum().backward()
    assert not any(parameter.requires_grad for parameter in network.trunk.parameters())
    expected = network.eval()(inputs)
    assert expected.exp().sum(1).tolist() == pytest.approx([1, 1])
    torch.testing.assert_close(for_inference(network)(inputs), expected, atol=1e-4, rtol=0)


def test_weights_come_from_a_local_file(tmp_path):
    source = timm.create_model("resnet10t")
    save_weights(source, tmp_path / "model.safetensors")
    network = build("resnet10t", weights=str(tmp_path / "model.safetensors"))
    assert torch.equal(network.tuned[0][0].layer3[0].conv1.weight, source.layer3[0].conv1.weight)


@pytest.mark.parametrize(
    ("architecture", "more", "message"),
    [
        ("resnet81", {}, "Did you mean 'resnet18'"),
        ("resnet18.a9_in1k", {}, "no weights"),
        ("resnet18", {"weights": "nowhere.safetensors"}, "does not exist"),
        ("resnet18", {"freeze": 9}, "has 4 stages"),
        ("vit_tiny_patch16_224", {"freeze": 1}, "not a plain chain"),
        ("networks:missing", {}, "can't be imported"),
        ("networks:misshapen", {}, r"to \(2, 1\), but gave"),
    ],
)
def test_bad_recipes_are_explained(architecture, more, message):
    with pytest.raises(InputError, match=message):
        build(architecture, **more)


def test_a_shift_loses_no_pixel_and_a_rotation_keeps_circles_round():
    images = torch.rand(4, 3, 40, 120)
    shifted = augment_images(images, Augmentation(shift=0.3))
    assert torch.equal(shifted.flatten(1).sort().values, images.flatten(1).sort().values)
    y, x = torch.meshgrid(torch.arange(40) - 19.5, torch.arange(120) - 59.5, indexing="ij")
    blob = torch.exp(-(x**2 + y**2) / 50).expand(4, 3, -1, -1)
    torch.testing.assert_close(augment_images(blob, Augmentation(rotate=90)), blob, atol=0.02, rtol=0)


def test_pose_augmentation_is_rigid_and_streams_follow_their_definitions():
    poses, parents = torch.randn(3, 2, 10, 19), list(POSES.layout.parent_indices)
    _, velocity, bone = streams(poses, parents)
    assert torch.equal(velocity[:, :, 3], poses[:, :, 4] - poses[:, :, 3])
    assert torch.equal(bone[..., 7], poses[..., 7] - poses[..., 6])
    moved = augment_poses(poses, Augmentation(rotate=45, shift=0.3))
    assert not torch.allclose(moved, poses)
    torch.testing.assert_close(streams(moved, parents)[2].norm(dim=1), bone.norm(dim=1))


def test_tempo_rescales_a_steady_movement_and_posture_leaves_movement_alone():
    steady = torch.arange(20.0)[:, None].expand(8, 2, 20, 19)
    speeds = augment_poses(steady, Augmentation(tempo=0.3))[:, 0, :10, 0].diff()
    assert speeds.std(dim=1).max() < 1e-4 < speeds[:, 0].std() and (speeds - 1).abs().max() <= 0.3001
    offsets = augment_poses(steady, Augmentation(posture=0.1)) - steady
    assert offsets.std(dim=2).max() < 1e-5 < offsets.std(dim=3).min()


def test_the_graph_product_is_the_textbook_one():
    graph, x = adjacency((0, 0, 1, 1), "da4", True), torch.randn(2, 3, 4, 5)
    assert graph[1, 1].tolist() == pytest.approx([1 / 3, 0, 1 / 3, 1 / 3]) and graph[2, 2].tolist() == [
        0.5,
        0,
        0,
        0.5,
    ]
    expected = torch.einsum("kvw,ncwt->ncvkt", torch.from_numpy(graph), x).flatten(2, 3)
    torch.testing.assert_close(Neighbours(graph)(x), expected)


def test_a_short_training_already_normalises_tiny_velocities():
    norm = build("infant-6", POSES).tuned[0].input_norm.train()
    velocities = 0.01 * torch.randn(16, 114, 150)
    norm(velocities)
    assert norm.eval()(velocities).std().item() == pytest.approx(1, abs=0.1)


def loss_of(network, inputs):
    return -network(inputs)[range(4), [0, 1, 0, 1]].mean()


def test_narrow_networks_train_on_one_thread_at_full_length():
    threads, network = torch.get_num_threads(), build("infant-2", POSES).train()
    torch.set_num_threads(1)
    try:
        loss_of(network, torch.randn(6, 2, 150, 19)).backward()
    finally:
        torch.set_num_threads(threads)
    assert all(parameter.grad.isfinite().all() for parameter in network.parameters())


def trains_and_survives_saving(architecture, folder, frames):
    torch.manual_seed(0)
    network, inputs = build(architecture, POSES).train(), torch.randn(4, 2, frames, 19)
    loss_of(network, inputs).backward()
    assert all(parameter.grad.isfinite().all() for parameter in network.parameters())
    # Deep networks without skips are too rough for a fixed step, so take a tiny one in double precision.
    exact = copy.deepcopy(network.tuned[0]).double()
    exact.zero_grad()
    before = exact(inputs.double())[0, 0]
    before.backward()
    length = torch.nn.utils.get_total_norm([parameter.grad for parameter in exact.parameters()]).item()
    torch.optim.SGD(exact.parameters(), 1e-9 / length).step()
    assert (before - exact(inputs.double())[0, 0]).item() == pytest.approx(1e-9 * length, rel=0.05)
    save_weights(network, folder / "weights")
    loaded = build(architecture, POSES)
    loaded.load_state_dict(load_file(folder / "weights"))
    with torch.no_grad():
        torch.testing.assert_close(for_inference(loaded)(inputs), network.eval()(inputs), atol=1e-4, rtol=0)


@settings(max_examples=25)
@given(
    st.fixed_dictionaries({name: st.sampled_from(each) for name, each in ALTERNATIVES.items()}),
    st.integers(8, 21),
)
def test_sampled_architectures_train_and_survive_saving(tmp_path, choices, frames):
    trains_and_survives_saving(GcnChoices(**choices), tmp_path, frames)


@pytest.mark.parametrize("name", NAMED)
def test_the_ten_architectures_train_and_survive_saving(name, tmp_path):
    trains_and_survives_saving(name, tmp_path, 16)


def test_the_ten_architectures_are_the_published_ones(real_data):
    published = pd.read_csv(real_data.parent / "architectures.csv", dtype=str)
    assert len(ALTERNATIVES) == 20
    for (_, row), name in zip(published.iterrows(), NAMED, strict=True):
        assert GcnChoices(**row[list(ALTERNATIVES)].dropna()) == NAMED[name]
        size = sum(parameter.numel() for parameter in build(name, POSES).parameters())
        assert size == pytest.approx(int(row["approx_parameters"]), rel=0.25)
