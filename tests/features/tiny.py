"""Each family of backbone, tiny and with random weights, saved as a checkpoint."""

import torch
import transformers as hub

_SIZES = {
    "hidden_size": 24,
    "num_hidden_layers": 2,
    "num_attention_heads": 3,
    "intermediate_size": 20,
    "conv_dim": (10,) * 7,
    "num_conv_pos_embedding_groups": 2,
    "vocab_size": 7,
    "initializer_range": 0.3,
}
_LARGE = {"feat_extract_norm": "layer", "do_stable_layer_norm": True, "conv_bias": True}
_WHISPER = {
    **dict.fromkeys(["encoder_layers", "encoder_attention_heads", "decoder_attention_heads"], 2),
    **dict.fromkeys(["d_model", "encoder_ffn_dim", "decoder_ffn_dim"], 24),
    **dict.fromkeys(["pad_token_id", "bos_token_id", "eos_token_id", "decoder_start_token_id"], 0),
    "decoder_layers": 1,
    "vocab_size": 7,
    "init_std": 0.2,
}
# The classes are those that the published checkpoints were saved from.
FAMILIES = {
    "wavlm-base": (hub.WavLMModel, _SIZES),
    "wavlm-large": (hub.WavLMModel, _SIZES | _LARGE),
    "hubert-base": (hub.HubertModel, _SIZES),
    "hubert-large": (hub.HubertForCTC, _SIZES | _LARGE),
    "wav2vec2-base": (hub.Wav2Vec2ForCTC, _SIZES),
    "xls-r": (hub.Wav2Vec2ForPreTraining, _SIZES | _LARGE),
    "data2vec": (hub.Data2VecAudioForCTC, _SIZES | {"num_conv_pos_embeddings": 3}),
    "whisper": (hub.WhisperForConditionalGeneration, _WHISPER),
}


def save_tiny(family, folder, seed=0, **saving):
    kind, sizes = FAMILIES[family]
    with torch.random.fork_rng([]), torch.no_grad():
        torch.manual_seed(seed)
        model = kind(kind.config_class(**sizes))
        for weights in model.parameters():  # or zero biases and unit gains would hide mistakes
            weights += 0.05 * torch.randn_like(weights)
    model.save_pretrained(folder, **saving)
    if family == "whisper":
        hub.WhisperFeatureExtractor().save_pretrained(folder)
    else:
        hub.Wav2Vec2FeatureExtractor(do_normalize=family != "wavlm-base").save_pretrained(folder)
    return folder
