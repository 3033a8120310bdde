"""Plans -> GLSL and manifests."""
