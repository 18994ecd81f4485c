"""The choices of a profile. Snakemake's own process imports this, so it needs only pydantic."""

from pydantic import BaseModel, ConfigDict, Field, PositiveInt


class ProfileOptions(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    workgroups: PositiveInt | None = Field(
        None, description="To run of each launch; by default up to eight, and fewer of long ones"
    )
    sizes: dict[str, PositiveInt] = Field({}, description="Dynamic sizes, by their names in launch.json")
