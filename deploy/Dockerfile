# Build from the project's root: docker build -f deploy/Dockerfile -t hygra .
FROM python:3.11-slim
COPY pyproject.toml constraints.txt README.md /src/
COPY hygra /src/hygra
RUN pip install --no-cache-dir -c /src/constraints.txt /src \
    && rm -r /src \
    && useradd --system --uid 10001 --groups dialout hygra \
    && install -d -o hygra -m 700 /var/lib/hygra
USER hygra
VOLUME /var/lib/hygra
EXPOSE 4840 8080
ENTRYPOINT ["hygra"]
CMD ["serve", "/etc/hygra/plant.toml"]
