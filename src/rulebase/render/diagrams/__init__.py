"""Hasse diagrams of a lattice, as SVG, DOT and TikZ."""
