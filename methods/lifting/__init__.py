"""Methods that lift 2D class masks onto a splat and its mesh."""
