"""Where a stored run spent its time: figures by core and pipe, tables and a timeline."""
