"""Quantized and fused computation on CPUs."""
