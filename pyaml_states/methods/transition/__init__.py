"""State transition (Rockne et al. 2020, Uechi et al. 2024)."""
