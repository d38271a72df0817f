"""Trains a policy for the task of `env_cfg.py` with rsl_rl's PPO, and gives its success rate before and after."""

import argparse
import sys
from typing import Any

import torch
from run import add_simulation_arguments, prepare


def runner_config(device: str, seed: int) -> dict[str, Any]:
    """As rsl_rl 5 takes it."""
    network = {"class_name": "MLPModel", "hidden_dims": [64, 64], "activation": "elu", "obs_normalization": True}
    return {
        "seed": seed,
        "device": device,
        "num_steps_per_env": 24,
        "save_interval": 50,
        "obs_groups": {"actor": ["policy"], "critic": ["policy"]},
        "actor": network | {"distribution_cfg": {"class_name": "GaussianDistribution", "init_std": 1.0}},
        "critic": dict(network),
        "algorithm": {"class_name": "PPO", "learning_rate": 1e-3, "gamma": 0.98, "entropy_coef": 0.005},
    }


def success_rate(env: Any, policy: Any) -> float:
    """The share of the clones whose first episode ends with success."""
    managers = env.unwrapped.termination_manager
    ended = torch.zeros(env.num_envs, dtype=torch.bool, device=env.device)
    succeeded = torch.zeros_like(ended)
    with torch.inference_mode():
        observations, _ = env.reset()
        while not ended.all():
            observations, _, dones, _ = env.step(policy(observations))
            succeeded |= managers.get_term("success") & ~ended
            ended |= dones.bool()
    return float(succeeded.float().mean())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add_simulation_arguments(parser, clones=64)
    parser.add_argument("--iterations", type=int, default=100, help="how many rounds of 24 steps in each clone")
    parser.add_argument("--seed", type=int, default=0, help="decides the randomisation and the network's start")
    parser.add_argument("--out", default="logs", help="the folder for checkpoints and TensorBoard's files")
    args = parser.parse_args()
    simulation, launcher = prepare(parser, args)

    from env_cfg import CellEnvCfg
    from isaaclab.app import launch_simulation

    config = CellEnvCfg(sim=simulation, seed=args.seed)
    config.scene.num_envs = args.num_envs
    with launch_simulation(config, launcher):
        from isaaclab.envs import ManagerBasedRLEnv
        from isaaclab_rl.rsl_rl import RslRlVecEnvWrapper
        from rsl_rl.runners import OnPolicyRunner

        env = RslRlVecEnvWrapper(ManagerBasedRLEnv(config), clip_actions=1.0)
        runner = OnPolicyRunner(env, runner_config(args.device, args.seed), log_dir=args.out, device=args.device)
        before = success_rate(env, runner.get_inference_policy())
        runner.learn(args.iterations, init_at_random_ep_len=True)
        after = success_rate(env, runner.get_inference_policy())
        print(
            f"Success rate: {before:.0%} before training, {after:.0%} after, in {args.num_envs} episodes.", flush=True
        )
    return 0


if __name__ == "__main__":
    sys.exit(main())
