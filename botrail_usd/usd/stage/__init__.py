"""Opening, copying, editing and saving a stage and its layers."""
