"""Files of the host, apart from what Metrix keeps in them."""
