"""The base of every group of settings. A field's description is its comment in default.yaml."""

from pydantic import BaseModel, ConfigDict, ValidationInfo, field_validator


class Section(BaseModel):
    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        hide_input_in_errors=True,
        use_attribute_docstrings=True,
    )

    @field_validator("*", mode="before")
    @classmethod
    def _refuse_yes_and_no_as_numbers(cls, given: object, info: ValidationInfo) -> object:
        """Otherwise `silence_seconds: on` would be one second."""
        kind = cls.model_fields[str(info.field_name)].annotation
        if isinstance(given, bool) and kind in (int, float):
            raise ValueError("must be a number")
        return given
