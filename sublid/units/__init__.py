"""Unit inventories: segmentation, clustering and HMM training."""
