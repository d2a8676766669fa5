"""torchvision, timm and plain PyTorch."""

import timm
import torch
from runner import DEVICE, fails, large, passes
from timm.utils import adaptive_clip_grad
from torch import nn
from torchvision import models, ops
from torchvision.transforms import functional as TF


def pictures(*shape):
    return torch.rand(shape, device=DEVICE)


def regions(count):
    origin = torch.randint(0, 60, (count, 2))
    return torch.cat([origin, origin + torch.randint(16, 60, (count, 2))], dim=1)


@passes()
def mobilenet_v2_one_frame():
    net, frame = models.mobilenet_v2().to(DEVICE).eval(), pictures(1, 3, 160, 160)

    def recognise():
        with torch.no_grad():
            return int(net(frame).argmax())

    return recognise


@passes()
def timm_vit_training_step():
    net = timm.create_model("vit_tiny_patch16_224", img_size=96, drop_path_rate=0.1).to(DEVICE)
    optimizer = torch.optim.AdamW(net.parameters(), weight_decay=0.05)
    batch = pictures(large(32), 3, 96, 96)
    labels = torch.randint(1000, (len(batch),), device=DEVICE)
    criterion = nn.CrossEntropyLoss(label_smoothing=0.1)

    def step():
        optimizer.zero_grad(set_to_none=True)
        criterion(net(batch), labels).backward()
        nn.utils.clip_grad_norm_(net.parameters(), 5.0)
        optimizer.step()

    return step


@fails(library="timm/utils/agc.py", at="for p in parameters")
def timm_adaptive_clipping_in_a_step():
    net = timm.create_model("regnetx_002", num_classes=5).to(DEVICE)
    optimizer = torch.optim.SGD(net.parameters(), lr=0.01)
    batch = pictures(large(64), 3, 128, 128)

    def step():
        optimizer.zero_grad()
        net(batch).logsumexp(1).mean().backward()
        adaptive_clip_grad(net.parameters(), clip_factor=0.01)
        optimizer.step()

    return step


@fails(turns=45)
def crop_and_resize_each_detection():
    photo, detections = pictures(3, 128, 128), regions(45).tolist()

    def cut_out():
        patches = []
        for left, top, right, bottom in detections:  # <- change
            patch = TF.resized_crop(photo, top, left, bottom - top, right - left, [32, 32])
            patches.append(patch * 2 - 1)
        return torch.stack(patches)

    return cut_out


@passes()
def roi_align_of_all_detections():
    photo, detections = pictures(1, 3, 128, 128), regions(45).float().to(DEVICE)
    return lambda: ops.roi_align(photo, [detections], 32) * 2 - 1


@passes()
def bidirectional_gru_with_backward():
    gru = nn.GRU(40, 96, batch_first=True, bidirectional=True).to(DEVICE)
    frames = pictures(4, 120, 40)

    def step():
        gru.zero_grad()
        outputs, _ = gru(frames)
        outputs.mean().backward()

    return step


@fails(turns=128)
def discounted_returns_backwards():
    rewards, alive = pictures(128, 16), pictures(128, 16).round()

    def returns():
        result, running = torch.empty_like(rewards), torch.zeros_like(rewards[0])
        t = len(rewards)
        while t > 0:  # <- change
            t -= 1
            running = rewards[t] + 0.99 * alive[t] * running
            result[t] = running
        return result

    return returns


@fails()
def map_over_thumbnails():
    thumbnails = list(pictures(72, 3, 24, 24))

    def grey():
        return tuple(map(TF.rgb_to_grayscale, thumbnails))  # <- change

    return grey
