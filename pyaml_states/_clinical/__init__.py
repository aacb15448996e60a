"""What the columns of a clinical table are. Other layers import ``obs``, which lists all that they may use.

Each module builds on those before it: ``words``, ``dates``, ``columns``, ``roles``, ``record``, ``followup``.
"""
