"""Seeded random clusters that exercise every plugin of the default profile."""

from .cluster import Generator
from .dice import DRA, GPU, HOST, TOPICS, ZONE, ZONES, resource, term
from .disks import DiskGenerator

__all__ = ["DRA", "GPU", "HOST", "TOPICS", "ZONE", "ZONES", "DiskGenerator", "Generator", "resource", "term"]
