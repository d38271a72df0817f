"""What is made from a stage and its bake: the animation, its metadata, and meshes to draw."""
