"""What a run leaves behind: lanes, spans, tracks and contacts."""
