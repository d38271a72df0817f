"""The USD boundary: reading, authoring, import, and the layers that the toolkit writes."""

from botrail_usd.usd.core.registration import register_schemas

register_schemas()
