"""A run against llama.cpp's server, with SmolVLM. Its answers are poor; what counts is that they are real."""

import json
import os
import shutil
import socket
import time
import urllib.request
from contextlib import suppress

import gguf
import pytest

from splatbench.datasets.errors import InputError
from splatbench.methods.perception import hub

MODEL = "HuggingFaceTB/SmolVLM-256M-Instruct"
SIDE = 256
"""Of the model's pictures. Half of its own size takes a quarter of the time."""


def write_gguf(writer, architecture, blocks, tensors):
    names = gguf.get_tensor_name_map(architecture, blocks)
    for name, tensor in tensors.items():
        writer.add_tensor(names.get_name(name, (".weight", ".bias")), tensor.float().numpy())
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def write_language_model(path, source, config, tensors):
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_context_length(config.max_position_embeddings)
    writer.add_embedding_length(config.hidden_size)
    writer.add_feed_forward_length(config.intermediate_size)
    writer.add_block_count(config.num_hidden_layers)
    writer.add_head_count(config.num_attention_heads)
    writer.add_head_count_kv(config.num_key_value_heads)
    writer.add_layer_norm_rms_eps(config.rms_norm_eps)
    writer.add_rope_freq_base(config.rope_parameters["rope_theta"])
    tokenizer = json.loads((source / "tokenizer.json").read_bytes())
    added = {token["content"]: token["id"] for token in tokenizer["added_tokens"]}
    ids = tokenizer["model"]["vocab"] | added
    tokens = sorted(ids, key=ids.get)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([gguf.TokenType.CONTROL if token in added else gguf.TokenType.NORMAL for token in tokens])
    gguf.SpecialVocab(source, load_merges=True).add_to_gguf(writer, quiet=True)
    renamed = {}
    for name, tensor in tensors.items():
        if "q_proj" in name or "k_proj" in name:  # llama.cpp turns neighbouring pairs, and transformers halves.
            tensor = tensor.unflatten(0, (-1, 2, config.head_dim // 2)).transpose(1, 2).flatten(0, 2)
        renamed[name.replace("text_model.", "")] = tensor
    write_gguf(writer, gguf.MODEL_ARCH.LLAMA, config.num_hidden_layers, renamed)


def write_vision_model(path, config, tensors):
    writer, vision = gguf.GGUFWriter(path, "clip"), config.vision_config
    writer.add_clip_has_vision_encoder(True)
    writer.add_clip_projector_type("idefics3")
    writer.add_vision_projection_dim(config.text_config.hidden_size)
    writer.add_vision_projector_scale_factor(config.scale_factor)
    writer.add_vision_image_size(SIDE)
    writer.add_vision_preproc_image_size(SIDE)  # One tile a picture, and not sixteen.
    writer.add_vision_patch_size(vision.patch_size)
    writer.add_vision_embedding_length(vision.hidden_size)
    writer.add_vision_feed_forward_length(vision.intermediate_size)
    writer.add_vision_block_count(vision.num_hidden_layers)
    writer.add_vision_head_count(vision.num_attention_heads)
    writer.add_vision_attention_layernorm_eps(vision.layer_norm_eps)
    writer.add_vision_image_mean([0.5] * 3)
    writer.add_vision_image_std([0.5] * 3)
    writer.add_vision_use_gelu(True)
    name, step = "model.vision_model.embeddings.position_embedding.weight", vision.image_size // SIDE
    positions = tensors[name].unflatten(0, (vision.image_size // vision.patch_size, -1))
    tensors[name] = positions[::step, ::step].flatten(0, 1)
    write_gguf(writer, gguf.MODEL_ARCH.MMPROJ, vision.num_hidden_layers, tensors)


@pytest.fixture
def smolvlm(tmp_path):
    """The hub's model as llama.cpp's two files."""
    from transformers import AutoConfig

    if not shutil.which("llama-server"):
        pytest.skip("llama-server is not on the PATH; conda-forge's llama.cpp has it")
    try:
        source = hub.fetch(MODEL)
    except InputError as error:
        pytest.skip(f"the Hugging Face hub can't be reached: {error}")
    config, tensors = AutoConfig.from_pretrained(source), hub.read_tensors(source / "model.safetensors")
    seeing = {name: tensors.pop(name) for name in list(tensors) if "vision_model" in name or "connector" in name}
    files = tmp_path / "language.gguf", tmp_path / "vision.gguf"
    write_language_model(files[0], source, config.text_config, tensors)
    write_vision_model(files[1], config, seeing)
    yield files
    for file in files:
        file.unlink()


def wait_until_ready(process, url):
    deadline = time.monotonic() + 120
    while process.poll() is None and time.monotonic() < deadline:
        with suppress(OSError), urllib.request.urlopen(f"{url}/health", timeout=5):
            return
        time.sleep(0.2)
    pytest.fail("llama-server did not start")


def test_a_run_finishes_and_replays_to_the_same_numbers_with_the_server_off(
    smolvlm, started, bench, write_protocol, workspace
):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    options = "--host", "127.0.0.1", "--port", port, "--threads", 1, "--parallel", 1, "--ctx-size", 2048, "--no-warmup"
    options += "--flash-attn", "off", "--log-file", workspace.with_name("server.log")
    one_thread = os.environ | dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS"), "1")
    process = started("llama-server", "--model", smolvlm[0], "--mmproj", smolvlm[1], *options, env=one_thread)
    wait_until_ready(process, url := f"http://127.0.0.1:{port}")
    observer = {
        "use": "openai",
        "base_url": f"{url}/v1",
        "model": MODEL,
        "max_tokens": 80,
        "attempts": 10,
        "retries": 0,
    }
    path = write_protocol(
        task="mass",
        splits={"test": {"dataset": "synthetic-objects", "count": 2, "views": 4, "size": 128}},
        methods={"vlm-direct": {"views": 1, "observer": observer}},
    )
    live = bench("run", path)
    assert live.status == 0, live.err
    assert live.values("vlm-direct")["input_tokens"] > 0

    process.kill()
    process.wait()
    shutil.rmtree(workspace / "cache" / "steps")
    replayed = bench("run", path)
    assert (replayed.status, replayed.record["steps"]["computed"]["evaluation"]) == (0, 2)
    scores = [run.csv("scenes").query("metric != 'seconds'") for run in (live, replayed)]
    assert scores[0].equals(scores[1])
