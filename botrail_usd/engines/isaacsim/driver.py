"""Isaac Sim's own PhysX as a `Driver`. It is written against the API of Isaac Sim 6.2, and has not been run."""

from contextlib import ExitStack
from typing import Any

import numpy as np

from botrail_usd.engines.isaacsim.stage import PrivateStage
from botrail_usd.engines.isaacsim.views import ViewSensors, ViewTable
from botrail_usd.engines.physx.protocol import Edits
from botrail_usd.errors import BotrailError
from botrail_usd.geometry.transforms import Floats

_WARM_UP = 1e-9
_FORCED_TO_GPU = 1
# State stays in PhysX and on the CPU, where the tensor views read it. Contacts are reported and shapes are exact.
# None of these is below /persistent, so none outlives the process.
_SETTINGS_OFF = (
    "/physics/updateToUsd",
    "/physics/updateVelocitiesToUsd",
    "/physics/fabricEnabled",
    "/physics/suppressReadback",
    "/physics/disableContactProcessing",
    "/physics/collisionApproximateCylinders",
)


class IsaacSimDriver:
    """Borrows the process's one PhysX for a private stage, and gives it back on closing."""

    def __init__(self, text: str) -> None:
        import carb.settings
        import omni.physics.tensors
        import omni.physx

        _refuse_unless_free()
        self._physics = omni.physx.get_physx_simulation_interface()
        self._time, self._dt = 0.0, _WARM_UP
        self._views: dict[tuple[bool, tuple[str, ...]], Any] = {}
        with ExitStack() as cleanup:
            self._stage = PrivateStage(text)
            cleanup.callback(self._stage.close)
            settings = carb.settings.get_settings()
            for key in _SETTINGS_OFF:
                cleanup.callback(settings.set, key, settings.get_as_bool(key))
                settings.set(key, False)
            cleanup.callback(self._give_back, self._physics.get_attached_stage())
            if not self._physics.attach_stage(self._stage.id):
                raise BotrailError("engine 'isaacsim': PhysX did not load the cell. Isaac Sim's log says why")
            self.step(_WARM_UP)
            self._simulation = omni.physics.tensors.create_simulation_view("numpy", self._stage.id)
            cleanup.callback(self._simulation.invalidate)
            cleanup.callback(self._views.clear)
            self._cleanup = cleanup.pop_all()

    def step(self, dt: float) -> None:
        # Otherwise this would step the user's stage.
        if self._physics.get_attached_stage() != self._stage.id:
            raise BotrailError(
                "engine 'isaacsim': Isaac Sim gave its physics to another stage during the run. "
                "Close a live rollout before pressing Play or opening a stage"
            )
        self._physics.simulate(dt, self._time)
        self._physics.fetch_results()
        self._time, self._dt = self._time + dt, dt

    def table(self, quantity: str, paths: list[str]) -> ViewTable:
        return ViewTable(self._view(tuple(paths), articulations=quantity.startswith("ARTICULATION")), quantity)

    def contact_sensors(self, paths: list[str], capacity: int) -> ViewSensors:
        return ViewSensors(self._simulation, paths, capacity, lambda: self._dt)

    def set_kinematic_targets(self, paths: tuple[str, ...], poses: Floats, *, turning: bool) -> None:
        # A view for each body, since which bodies move together changes from tick to tick.
        for path, pose in zip(paths, poses, strict=True):
            self._view((path,), articulations=False).set_kinematic_targets(pose[None], np.arange(1))

    def edit(self, path: str, values: Edits) -> None:
        self._stage.edit(path, values)
        self._physics.flush_changes()

    def add_layer(self, text: str) -> None:
        self._stage.add_layer(text)
        self._physics.flush_changes()

    def close(self) -> None:
        self._cleanup.close()

    def _view(self, paths: tuple[str, ...], *, articulations: bool) -> Any:
        if (articulations, paths) not in self._views:
            simulation = self._simulation
            create = simulation.create_articulation_view if articulations else simulation.create_rigid_body_view
            self._views[articulations, paths] = create(list(paths))
        return self._views[articulations, paths]

    def _give_back(self, users_stage: int) -> None:
        import omni.physx

        if self._physics.get_attached_stage() == self._stage.id:
            self._physics.detach_stage()
        if users_stage > 0 and self._physics.get_attached_stage() <= 0:
            # Unlike `attach_stage`, this loads no physics: the stage is left as one that is not playing.
            omni.physx.get_physx_stage_update_interface().on_attach(users_stage)


def _refuse_unless_free() -> None:
    """Raises unless Isaac Sim's PhysX has nothing of the user's to lose, and will run the cell on the CPU."""
    import omni.physx
    import omni.timeline

    physx = omni.physx.get_physx_interface()
    # `is_running` is false while the timeline is paused, and attaching a stage would free the paused simulation.
    if physx.is_running() or not omni.timeline.get_timeline_interface().is_stopped():
        raise BotrailError(
            "engine 'isaacsim' cannot start while Isaac Sim is simulating another stage. "
            "Stop the timeline and close any live rollout, or use engine 'bullet'. Pausing is not enough"
        )
    # The private stage asks for the CPU. Only this preference outranks it, and a change to that is saved to disk.
    if physx.get_overwrite_gpu_setting() == _FORCED_TO_GPU:
        raise BotrailError(
            "engine 'isaacsim' needs the CPU, and Isaac Sim is set to force physics onto the GPU. "
            "Set /persistent/physics/overrideGPUSettings to -1 or 0, or use engine 'bullet'"
        )
