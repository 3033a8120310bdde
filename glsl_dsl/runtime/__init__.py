"""Runs manifests on GL. The only importer of moderngl, and only once a device is opened."""
