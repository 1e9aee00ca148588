"""Seeded random clusters that exercise every plugin of the default profile."""

from .cluster import Generator
from .dice import DRA, GPU, TOPICS, ZONES
from .disks import DiskGenerator

__all__ = ["DRA", "GPU", "TOPICS", "ZONES", "DiskGenerator", "Generator"]
