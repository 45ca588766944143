"""torchvision's Faster R-CNN on a timm backbone, trained on boxes, noes and tags in one stage."""
