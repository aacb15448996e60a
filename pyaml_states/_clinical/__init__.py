"""What the columns of a clinical table are. Other layers import ``obs``, which lists what they may use, and
``genetics``.

Each module builds on those before it: ``words``, ``dates``, ``columns``, ``roles``, ``record``, ``followup``.
"""
