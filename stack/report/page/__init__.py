"""The review page: served by `review --web`, and written read-only by `report --format html`."""
