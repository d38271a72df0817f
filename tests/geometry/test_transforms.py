import numpy as np
import pytest
from numba import njit
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation, Slerp

from botrail_usd.geometry import pose_kernels, transforms

RNG = np.random.default_rng(0)
POSES = [transforms.make_pose(RNG.normal(size=3), q) for q in [*RNG.normal(size=(12, 4)), *np.eye(4)]]


def matrix(pose):
    result = np.eye(4)
    result[:3, :3], result[:3, 3] = Rotation.from_quat(pose[3:]).as_matrix(), pose[:3]
    return result


@njit
def in_a_kernel(a, b):
    return pose_kernels.composed(a, b), pose_kernels.inverted(a)


def close(a, b):
    assert_allclose(a, b, atol=1e-12)


@pytest.mark.parametrize("a", POSES)
def test_the_algebra_is_that_of_matrices(a):
    b = POSES[0]
    close(matrix(transforms.compose(a, b)), matrix(a) @ matrix(b))
    close(matrix(transforms.relative(a, b)), np.linalg.inv(matrix(a)) @ matrix(b))
    close(transforms.transform_points(a, b[:3]), (matrix(a) @ matrix(b))[:3, 3])
    close(Rotation.from_quat(transforms.quaternion_from_matrix(matrix(a)[:3, :3])).as_matrix(), matrix(a)[:3, :3])
    composed, inverted = in_a_kernel(tuple(a), tuple(b))
    close(composed, transforms.compose(a, b))
    close(inverted, transforms.invert(a))


@pytest.mark.parametrize("a", POSES)
def test_interpolation_takes_the_short_way(a):
    b = POSES[1]
    ends = Rotation.from_quat([a[3:], b[3:]])
    close(transforms.angle_between(a, b), (ends[0].inv() * ends[1]).magnitude())
    between = transforms.interpolate(a, b, 0.3)
    close(transforms.rotation_matrix(between), Slerp([0, 1], ends)(0.3).as_matrix())
    close(between[:3], 0.7 * a[:3] + 0.3 * b[:3])


@pytest.mark.parametrize("direction", [(0, 0, 1), (0, 0, -1), (0.6, 0, -0.8), (0, 1, 0)])
def test_turns_about_and_towards_a_direction(direction):
    close(transforms.rotate(transforms.turning_z_to(direction), (0, 0, 1)), direction)
    close(transforms.about_axis(direction, 0.7)[3:], Rotation.from_rotvec(0.7 * np.array(direction)).as_quat())
