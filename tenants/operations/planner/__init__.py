"""Which isolation model, and at what cost: forecasts for a described or a metered fleet."""
