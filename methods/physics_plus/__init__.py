"""`physgs-plus`: the parts of PhysGS, with fewer questions, a measured shape and a calibrated answer."""
