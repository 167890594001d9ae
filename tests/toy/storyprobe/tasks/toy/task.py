import json
from functools import cached_property

from storyprobe_analysis.toy.task import ANALYSIS

from storyprobe.config.study import TaskConfig
from storyprobe.config.templates import fill_template
from storyprobe.io.bundle_writer import BundleSpec
from storyprobe.tasks.base import DependentStep, Task, TaskPlan
from storyprobe_collectors.identity import Document
from storyprobe_collectors.request import Arm, Request

ROLES = {"draft": "author", "edit": "editor", "sign": "author"}
SCHEMA = {"type": "object", "properties": {"text": {"type": "string"}}, "required": ["text"]}


class ToyConfig(TaskConfig):
    roles = ("author", "editor")
    drafts: int = 3


class ToyPlan(TaskPlan):
    @classmethod
    def create(cls, study):
        return cls(study=study, subject=Document("toy", ""))

    @cached_property
    def dependent_steps(self):
        return {
            "edit": DependentStep(["draft"], "edits"),
            "sign": DependentStep(["edit"], "signatures"),
        }

    def build_arms(self):
        return [
            Arm(
                self.study.identity,
                self.study.list_models(role)[0],
                {"step": step},
                template=step + " {text}",
                schema=SCHEMA,
            )
            for step, role in ROLES.items()
        ]

    def list_units(self, arm):
        if arm.step == "draft":
            return [str(index + 1) for index in range(self.study.drafts)]
        return list(self.dependents.ready.get(arm.id, ()))

    def build_request(self, arm, unit):
        values = {"text": unit}
        if arm.step != "draft":
            values = json.loads(self.dependents.ready[arm.id][unit].inputs)
        prompt = fill_template(arm.template, values)
        return Request(arm, unit, prompt, SCHEMA, inputs={"evidence": values})

    def estimate_output_tokens(self, arm):
        return 5, 20

    def simulate_response(self, request, response_index):
        return json.dumps({"text": f"{request.arm.model.name}: {request.prompt}"}), True


TOY_TASK = Task(ToyPlan, BundleSpec(ToyConfig), load_analysis=lambda: ANALYSIS)
