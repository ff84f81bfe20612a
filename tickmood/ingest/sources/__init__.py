"""The live sources that come with tickmood."""
