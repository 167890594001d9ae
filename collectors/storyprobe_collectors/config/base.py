from typing import Any

from pydantic import BaseModel, ConfigDict, model_validator

from storyprobe_collectors.errors import suggest_closest


class StrictConfigModel(BaseModel):
    """A table of a study file. An unknown key is an error that suggests the closest valid key."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _reject_unknown_keys(cls, data: Any) -> Any:
        for key in data if isinstance(data, dict) else ():
            if key not in cls.model_fields:
                raise ValueError(f"unknown key {key!r}. {suggest_closest(key, cls.model_fields)}")
        return data
